# @package _global_
defaults:
  - override /channel: function

channel:
  target: semcomm.examples.simulators.photon_counter
  arguments:
    dark: 0
constraint:
  peak: 3
  nonnegative: true
