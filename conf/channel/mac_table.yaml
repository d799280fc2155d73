# P(y | x1, x2) from channel.path, for task=region: a row for each pair of inputs.
_target_: semcomm.MacTable
