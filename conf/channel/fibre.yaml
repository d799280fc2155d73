# An example of a differentiable channel: nonlinear phase noise. Use constraint.*.
_target_: semcomm.examples.fibre.Fibre
