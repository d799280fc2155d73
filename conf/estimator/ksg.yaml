# Nearest neighbours, for task=mi.
defaults:
  - /schema/Ksg@_here_
  - _self_

_target_: semcomm.mi.Ksg
neighbours: 5
