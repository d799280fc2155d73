# Learned subword signals, received by Bayes' rule under an n-gram language model.
_target_: semcomm.LmJscc
