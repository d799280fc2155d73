# Arithmetic coding under lm_jscc's language model, a CRC and 5G LDPC.
_target_: semcomm.LmLdpc
