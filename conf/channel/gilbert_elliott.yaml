# Bits, flipped in bursts by a good and a bad state.
_target_: semcomm.GilbertElliott
