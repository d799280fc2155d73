# Learned subword signals, received by Bayes' rule under an n-gram language model.
defaults:
  - /schema/LmJscc@_here_
  - _self_
  - override /estimator@_global_.estimator: none

_target_: semcomm.text.models.LmJscc
vocabulary: 16000  # subwords, at most
order: 4
candidates: 20  # for each position
context: 64  # the width of the network that refines the n-gram prior; 0 for none
