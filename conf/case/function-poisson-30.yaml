# @package _global_
defaults:
  - override /channel: function

channel:
  target: semcomm.examples.simulators.photon_counter
  arguments:
    dark: 1
constraint:
  peak: 30
  nonnegative: true
