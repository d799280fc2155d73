# A model fitted to the pilots in channel.path: a table, or an .npz file.
defaults:
  - /schema/Measured@_here_
  - _self_
  - override /model@_global_.model: grid

_target_: semcomm.fitted.measured.Measured
path: null
x: null  # column names; by default x, or x1, x2, ...
y: null
model: mixture  # or gan
steps: 2000
