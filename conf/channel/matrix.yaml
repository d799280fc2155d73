# A transition matrix from channel.path: row i is P(y | x = i).
_target_: semcomm.MatrixChannel
