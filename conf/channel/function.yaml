# A function from a NumPy array (n, input_dim) to an array with n rows. Use constraint.*.
# Text tasks give it complex symbols (n,), or with input_dim=2 their (re, im).
_target_: semcomm.FunctionChannel
target: null  # module.function
arguments: {}  # further keyword arguments, as +channel.arguments.gain=2
