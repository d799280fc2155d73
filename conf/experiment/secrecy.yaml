# @package _global_
# Secrecy capacities of the Gaussian wiretap channel under a peak limit, from a function.
defaults: [override /channel: wiretap_function]
channel: {target: semcomm.examples.simulators.wiretap}
hydra:
  sweeper:
    params:
      channel.input_dim: 1,2,4
      constraint.peak: 2,4
publish:
  results.csv: secrecy.csv
