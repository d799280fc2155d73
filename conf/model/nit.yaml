# The capacity paper's input network.
defaults:
  - /schema/Nit@_here_
  - _self_

_target_: semcomm.capacity.nit.Nit
width: 64
layers: 5
seed_distribution: gaussian  # or uniform, exponential
learning_rate: 1.0e-3
