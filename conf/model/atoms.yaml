# Learned mass points and probabilities, merged and pruned.
defaults:
  - /schema/Atoms@_here_
  - _self_

_target_: semcomm.capacity.atoms.Atoms
count: 40  # to start with
merge_divergence: 0.8
prune_below: 2.0e-4
learning_rate: 1.0e-2
