# Y ~ Poisson(X + dark) with X >= 0. Use constraint.*.
defaults:
  - /schema/Poisson@_here_
  - _self_
  - override /model@_global_.model: grid

_target_: semcomm.channels.Poisson
dark: 0.0
