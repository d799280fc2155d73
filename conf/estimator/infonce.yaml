# The contrastive bound, at most ln(candidates).
_target_: semcomm.InfoNce
