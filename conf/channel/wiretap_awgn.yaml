# Y = X + N, and an eavesdropper's Z = X + N'. The result is the secrecy capacity.
_target_: semcomm.WiretapAwgn
