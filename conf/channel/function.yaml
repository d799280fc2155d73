# A function from a NumPy array (n, input_dim) to an array with n rows. Use constraint.*.
defaults:
  - /schema/Function@_here_
  - _self_
  - override /model@_global_.model: grid

_target_: semcomm.channels.FunctionChannel
target: null  # module.function
input_dim: 1
arguments: {}  # further keyword arguments, as +channel.arguments.gain=2
