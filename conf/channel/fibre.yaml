# An example of a differentiable channel: nonlinear phase noise. Use constraint.*.
_target_: semcomm.examples.fibre.Fibre
rotation: 0.05  # radians per unit of power, over the whole link
spans: 8
