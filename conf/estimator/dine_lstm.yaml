# DINE with two LSTMs: the rate of directed information.
defaults:
  - /schema/DineLstm@_here_
  - _self_

_target_: semcomm.estimators.DineLstm
memory: 16  # the width of each LSTM
critic: mlp  # or conv
width: 32
depth: 3
activation: silu  # or relu
negatives: 4  # for each joint pair
