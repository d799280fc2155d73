# @package _global_
# Every link of experiment=links against SNR. These runs are shipped as `run=published`.
defaults:
  - override /task: evaluate

run: ${oc.env:SEMCOMM_OUT,outputs}/links
eval:
  sentences: 2000
  metrics: [chrf]
  similarity: true
  similarity_sentences: 250
report:
  metric: [sentence_bleu1, sentence_bleu4, similarity]
  baseline: per_word
  width: 7.16
publish:
  results.csv: bleu-snr.csv
  differences.csv: bleu-snr-differences.csv
  table.tex: bleu-snr.tex
  bleu.png: bleu-snr.png
