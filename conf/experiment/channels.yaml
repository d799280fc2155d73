# @package _global_
# Black boxes, pilots, fading, MIMO and memory, where the capacity is known. `make channels` first
# draws the pilots.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 0,1,2
      case: >-
        function-awgn_peak-0, function-awgn_peak-10, function-awgn_peak-20, function-poisson-3,
        function-poisson-30, mixture-awgn_peak-10, mixture-poisson-3, mixture-poisson-30,
        gan-awgn_peak-10, gan-poisson-3, gan-poisson-30, poisson-3, poisson-30, rayleigh-0,
        rayleigh-10, rayleigh_noncoherent-0, rayleigh_noncoherent-10, rician-10, mimo-0,
        mimo-4x4-15, ma1-0, ma1-feedback-0, ma1-10, ma1-feedback-10
