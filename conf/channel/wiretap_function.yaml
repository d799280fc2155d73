# As channel=function, but it returns (y, the eavesdropper's z). The result is the secrecy capacity.
_target_: semcomm.WiretapFunction
target: null  # module.function
arguments: {}  # further keyword arguments, as +channel.arguments.gain=2
