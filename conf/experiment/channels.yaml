# @package _global_
# Black boxes, pilots, fading, MIMO and memory, where the capacity is known. `make channels` first
# draws the pilots.
hydra:
  sweeper:
    params:
      seed: 0,1,2
cases:
  function-awgn_peak-0:
    channel=function channel.target=semcomm.examples.simulators.gaussian constraint.peak=1
  function-awgn_peak-10:
    channel=function channel.target=semcomm.examples.simulators.gaussian constraint.peak=3.16228
  function-awgn_peak-20:
    channel=function channel.target=semcomm.examples.simulators.gaussian constraint.peak=10
  function-poisson-3:
    channel=function channel.target=semcomm.examples.simulators.photon_counter
    channel.arguments.dark=0 constraint.peak=3 constraint.nonnegative=true
  function-poisson-30:
    channel=function channel.target=semcomm.examples.simulators.photon_counter
    channel.arguments.dark=1 constraint.peak=30 constraint.nonnegative=true
  mixture-awgn_peak-10:
    channel=measured channel.path="${oc.env:SEMCOMM_OUT,outputs}/pilots/awgn_peak-10-${seed}.npz"
    channel.model=mixture
  mixture-poisson-3:
    channel=measured channel.path="${oc.env:SEMCOMM_OUT,outputs}/pilots/poisson-3-${seed}.npz"
    channel.model=mixture
  mixture-poisson-30:
    channel=measured channel.path="${oc.env:SEMCOMM_OUT,outputs}/pilots/poisson-30-${seed}.npz"
    channel.model=mixture
  gan-awgn_peak-10:
    channel=measured channel.path="${oc.env:SEMCOMM_OUT,outputs}/pilots/awgn_peak-10-${seed}.npz"
    channel.model=gan
  gan-poisson-3:
    channel=measured channel.path="${oc.env:SEMCOMM_OUT,outputs}/pilots/poisson-3-${seed}.npz"
    channel.model=gan
  gan-poisson-30:
    channel=measured channel.path="${oc.env:SEMCOMM_OUT,outputs}/pilots/poisson-30-${seed}.npz"
    channel.model=gan
  poisson-3: channel=poisson channel.dark=0 constraint.peak=3
  poisson-30: channel=poisson channel.dark=1 constraint.peak=30
  rayleigh-0: channel=rayleigh snr_db=0
  rayleigh-10: channel=rayleigh snr_db=10
  rayleigh_noncoherent-0: channel=rayleigh_noncoherent snr_db=0
  rayleigh_noncoherent-10: channel=rayleigh_noncoherent snr_db=10
  rician-10: channel=rician snr_db=10
  mimo-0: channel=mimo snr_db=0
  mimo-4x4-15:
    channel=mimo channel.matrix=[[1,0.5,0,0.3],[0.2,0.8,0.4,0],[0,0.3,0.2,0.1],[1,1,0,0.5]]
    snr_db=15
  ma1-0: channel=ma1 snr_db=0
  ma1-feedback-0: channel=ma1 channel.feedback=true snr_db=0
  ma1-10: channel=ma1 snr_db=10
  ma1-feedback-10: channel=ma1 channel.feedback=true snr_db=10
publish:
  results.csv: channels.csv
