# @package _global_
# Rate regions of two senders, from a function and from the built-in channels.
defaults: [override /task: region]
report:
  width: 6.5
cases:
  power: channel=function channel.target=semcomm.examples.simulators.uplink constraint.power=[10,5]
  peak: channel=function channel.target=semcomm.examples.simulators.uplink constraint.peak=[2,1.5]
  optical: channel=mac_optical constraint.power=[10,5]
  mine: channel=mac_awgn constraint.power=[10,5] estimator=mine
  smile: channel=mac_awgn constraint.power=[10,5] estimator=smile
  dine: channel=mac_awgn constraint.power=[10,5] estimator=dine
  infonce: channel=mac_awgn constraint.power=[10,5] estimator=infonce
  chi2: channel=mac_awgn constraint.power=[10,5] estimator=chi2
publish:
  results.csv: regions.csv
  region.png: regions.png
  case=peak/region.csv: regions-peak.csv
