# @package _global_
# The text paper's Figure 2 on Rayleigh fading, and the same on AWGN, for experiment=links.
defaults:
  - override /task: evaluate

run: ${oc.env:SEMCOMM_OUT,outputs}/links
eval:
  sentences: 2000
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
