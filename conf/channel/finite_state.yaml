# A table of P(y, next state | state, x), from channel.path.
_target_: semcomm.FiniteStateChannel
