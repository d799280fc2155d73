# Arithmetic coding under a language model, a CRC and list-decoded polar codes.
_target_: semcomm.LmPolar
