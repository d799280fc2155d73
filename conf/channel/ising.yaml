# The output is the input bit or the one before it.
_target_: semcomm.Ising
