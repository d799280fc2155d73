# The difference of the last two bits, erased with the probability channel.erasure.
_target_: semcomm.DicodeErasure
