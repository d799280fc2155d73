# Bounds on capacity from the channel's law, with no neural network.
_target_: semcomm.ExactSolver
