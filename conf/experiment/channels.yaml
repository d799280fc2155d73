# @package _global_
# Black boxes, pilots, fading, MIMO and memory, where the capacity is known, and a fibre.
# `make channels` first draws the pilots.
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
  function-awgn-minus20:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    constraint.power=0.01
  function-awgn-80:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    constraint.power=1e8
  function-awgn-microvolts:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.arguments.deviation=1e-6 constraint.power=1e-11
  function-flash:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    constraint.mean=0.02 constraint.nonnegative=true
  function-exponential-3:
    channel=function channel.target=semcomm.examples.simulators.exponential
    constraint.mean=3 constraint.nonnegative=true
  function-exponential-10:
    channel=function channel.target=semcomm.examples.simulators.exponential
    constraint.mean=10 constraint.nonnegative=true
  function-uniform-10:
    channel=function channel.target=semcomm.examples.simulators.uniform
    constraint.peak=10
  function-cauchy-10:
    channel=function channel.target=semcomm.examples.simulators.cauchy
    constraint.power=10
  vector-one_bit:
    channel=function channel.target=semcomm.examples.simulators.quantiser
    channel.input_dim=2 constraint.power=4
  vector-two_bits:
    channel=function channel.target=semcomm.examples.simulators.quantiser
    channel.input_dim=2 constraint.power=40 channel.arguments.edges=[-4,0,4]
  vector-one_bit_mimo:
    channel=function channel.target=semcomm.examples.simulators.one_bit_mimo
    channel.input_dim=2 constraint.peak=6
  vector-coarse_dac:
    channel=function channel.target=semcomm.examples.simulators.coarse_dac
    channel.input_dim=2 constraint.peak=5
  vector-erasures:
    channel=function channel.target=semcomm.examples.simulators.erasures
    channel.input_dim=2 constraint.power=40
  vector-fading_mimo:
    channel=function channel.target=semcomm.examples.simulators.fading_mimo
    channel.input_dim=2 constraint.power=30
  vector-random_phase:
    channel=function channel.target=semcomm.examples.simulators.random_phase
    channel.input_dim=2 constraint.power=20
  vector-awgn-2-5:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=2 constraint.peak=5
  vector-awgn-2-2:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=2 constraint.peak=2
  vector-awgn-2-4:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=2 constraint.peak=4
  vector-awgn-2-8:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=2 constraint.peak=8
  vector-awgn-4-2:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=4 constraint.peak=2
  vector-awgn-4-4:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=4 constraint.peak=4
  vector-awgn-4-8:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=4 constraint.peak=8
  vector-rayleigh_mimo-2:
    channel=function channel.target=semcomm.examples.simulators.rayleigh_mimo
    channel.input_dim=4 constraint.power=10
  vector-rayleigh_mimo-4:
    channel=function channel.target=semcomm.examples.simulators.rayleigh_mimo
    channel.input_dim=8 constraint.power=10
  budget-one_bit:
    channel=function channel.target=semcomm.examples.simulators.quantiser
    channel.input_dim=2 constraint.power=4 channel.max_rows=100000
  budget-two_bits:
    channel=function channel.target=semcomm.examples.simulators.quantiser
    channel.input_dim=2 constraint.power=40 channel.arguments.edges=[-4,0,4] channel.max_rows=100000
  budget-one_bit_mimo:
    channel=function channel.target=semcomm.examples.simulators.one_bit_mimo
    channel.input_dim=2 constraint.peak=6 channel.max_rows=100000
  budget-coarse_dac:
    channel=function channel.target=semcomm.examples.simulators.coarse_dac
    channel.input_dim=2 constraint.peak=5 channel.max_rows=100000
  budget-erasures:
    channel=function channel.target=semcomm.examples.simulators.erasures
    channel.input_dim=2 constraint.power=40 channel.max_rows=100000
  budget-fading_mimo:
    channel=function channel.target=semcomm.examples.simulators.fading_mimo
    channel.input_dim=2 constraint.power=30 channel.max_rows=100000
  budget-random_phase:
    channel=function channel.target=semcomm.examples.simulators.random_phase
    channel.input_dim=2 constraint.power=20 channel.max_rows=100000
  budget-awgn-2-5:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=2 constraint.peak=5 channel.max_rows=100000
  budget-awgn_peak-20:
    channel=function channel.target=semcomm.examples.simulators.gaussian
    channel.input_dim=1 constraint.peak=10 channel.max_rows=100000
  budget-exponential-10:
    channel=function channel.target=semcomm.examples.simulators.exponential
    channel.input_dim=1 constraint.mean=10 constraint.nonnegative=true channel.max_rows=100000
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
  awgn-minus20: channel=awgn snr_db=-20
  awgn-80: channel=awgn snr_db=80
  awgn-uniform-40: channel=awgn model=nit model.seed_distribution=uniform snr_db=40
  rayleigh-0: channel=rayleigh snr_db=0
  rayleigh-10: channel=rayleigh snr_db=10
  rayleigh-25: channel=rayleigh snr_db=25
  rayleigh-40: channel=rayleigh snr_db=40
  rayleigh_noncoherent-0: channel=rayleigh_noncoherent snr_db=0
  rayleigh_noncoherent-10: channel=rayleigh_noncoherent snr_db=10
  rician-10: channel=rician snr_db=10
  mimo-0: channel=mimo snr_db=0
  mimo-4x4-15:
    channel=mimo channel.matrix=[[1,0.5,0,0.3],[0.2,0.8,0.4,0],[0,0.3,0.2,0.1],[1,1,0,0.5]]
    snr_db=15
  fibre-30: channel=fibre constraint.power=30
  fibre-100: channel=fibre constraint.power=100
  fibre-1000: channel=fibre constraint.power=1000
  ma1-0: channel=ma1 snr_db=0
  ma1-feedback-0: channel=ma1 channel.feedback=true snr_db=0
  ma1-10: channel=ma1 snr_db=10
  ma1-feedback-10: channel=ma1 channel.feedback=true snr_db=10
publish:
  results.csv: channels.csv
