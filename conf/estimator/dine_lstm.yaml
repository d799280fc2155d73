# DINE with two LSTMs: the rate of directed information.
_target_: semcomm.DineLstm
