# @package _global_
defaults:
  - override /channel: function

channel:
  target: semcomm.examples.simulators.gaussian
constraint:
  peak: 3.16228
