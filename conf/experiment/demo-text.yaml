# @package _global_
# The second half of `make demo`: links trained on the spot, on Rayleigh fading.
defaults:
  - override /task: text

eval:
  snr_db: [0, 6, 12, 18]
  sentences: 1000
cases:
  deepsc-demo:
    model=deepsc estimator=classifier model.width=64 model.layers=1 model.heads=4 model.hidden=256
    train.steps=500 train.validations=2
  lm_jscc-demo: model=lm_jscc train.steps=800 train.validations=2
  huffman_rs: model=huffman_rs
