# Y ~ Poisson(X + dark) with X >= 0. Use constraint.*.
_target_: semcomm.Poisson
