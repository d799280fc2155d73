# @package _global_
# The README's example.
defaults:
  - override /channel: function

channel:
  target: semcomm.examples.simulators.amplifier
constraint:
  peak: 4
publish:
  inputs.png: amplifier.png
