# @package _global_
defaults:
  - override /channel: measured

channel:
  path: ${oc.env:SEMCOMM_PILOTS,outputs/pilots}/awgn_peak-10-${seed}.npz
  model: gan
