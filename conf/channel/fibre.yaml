# A fibre with nonlinear phase noise. Use constraint.*.
_target_: semcomm.Fibre
