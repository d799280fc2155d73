# Pairs for task=mi: a table with a header, or an .npz file.
defaults:
  - /schema/Samples@_here_
  - _self_

_target_: semcomm.samples.SampleFile
path: null
x: null  # column names; by default x, or x1, x2, ...
y: null
