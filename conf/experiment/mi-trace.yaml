# @package _global_
# The text paper's Figure 3. It comes from the very runs of mi-ablation.
defaults:
  - mi-ablation
  - _self_
