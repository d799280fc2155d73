# Fixed inputs, with the best probabilities for a model fitted to samples. Needs no gradient.
defaults:
  - /schema/Grid@_here_
  - _self_

_target_: semcomm.capacity.grid.Grid
count: 257
steps: 2000  # of fitting the model
