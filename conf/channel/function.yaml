# A function from a NumPy array (n, input_dim) to an array with n rows. Use constraint.*.
_target_: semcomm.channels.FunctionChannel
target: null  # module.function
arguments: {}  # further keyword arguments, as +channel.arguments.gain=2
