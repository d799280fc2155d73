# @package _global_
# 64 points on a fibre with nonlinear phase noise, as they come and shaped for a bit-wise receiver.
defaults:
  - override /channel: fibre
  - override /model: qam

objective: gmi
model:
  order: 64
  symbols: 262144
hydra:
  sweeper:
    params:
      model.shaping: none,joint
      constraint.power: 5,10,15,20,30,50,100
publish:
  results.csv: launch-power.csv
  capacity.png: launch-power.png
