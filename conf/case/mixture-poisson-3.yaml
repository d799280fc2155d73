# @package _global_
defaults:
  - override /channel: measured

channel:
  path: ${oc.env:SEMCOMM_PILOTS,outputs/pilots}/poisson-3-${seed}.npz
  model: mixture
