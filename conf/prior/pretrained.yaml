# A pretrained causal language model, mixed with the corpus's n-grams. Needs the [pretrained] extra.
_target_: semcomm.PretrainedPrior
