# @package _global_
# The text paper's Figure 2: its four links on Rayleigh fading, at full size.
defaults:
  - override /task: text
  - override /data: europarl_deepsc
  - override /channel: rayleigh

train:
  snr_db: [0, 15]
  mi_symbols: 256  # the paper's batch
  validate_early: true
eval:
  snr_db: [0, 3, 6, 9, 12, 15, 18]
  sentences: 2000
hydra:
  sweeper:
    params:
      seed: 0,1,2
cases:
  classifier: model=deepsc_paper estimator=classifier
  mine: model=deepsc_paper estimator=mine
  jscc: model=bilstm_jscc
  huffman_rs: model=huffman_rs_best
report:
  baseline: mine
  labels:
    classifier: Classifier, our start
    mine: DeepSC with MINE, our start
    jscc: JSCC
    huffman_rs: Huffman + RS
publish:
  results.csv: figure2.csv
  differences.csv: figure2-differences.csv
  trace.csv: figure2-trace.csv
  bleu.png: figure2.png
