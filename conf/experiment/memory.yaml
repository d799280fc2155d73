# @package _global_
# Channels with memory, known to the search by their samples alone, beside their true rates.
hydra:
  sweeper:
    params:
      seed: 0,1,2
cases:
  dicode-bits-0: channel=isi channel.taps=[1,-1] model=pam snr_db=0
  dicode-bits-5: channel=isi channel.taps=[1,-1] model=pam snr_db=5
  epr4-bits-0: channel=isi channel.taps=[1,1,-1,-1] model=pam snr_db=0
  epr4-bits-5: channel=isi channel.taps=[1,1,-1,-1] model=pam snr_db=5
  dicode-markov-0: channel=isi channel.taps=[1,-1] model=pam model.shaping=probabilistic snr_db=0
  dicode-0: channel=isi channel.taps=[1,-1] snr_db=0
  dicode-5: channel=isi channel.taps=[1,-1] snr_db=5
  dicode-20: channel=isi channel.taps=[1,-1] snr_db=20
  epr4-0: channel=isi channel.taps=[1,1,-1,-1] snr_db=0
  epr4-5: channel=isi channel.taps=[1,1,-1,-1] snr_db=5
  epr4-20: channel=isi channel.taps=[1,1,-1,-1] snr_db=20
  coloured-10:
    model=stream channel=function channel.target=semcomm.examples.simulators.coloured_noise
    constraint.power=10
  taps-80:
    model=stream channel=function channel.target=semcomm.examples.simulators.long_echo
    constraint.power=10
  taps-80-few-rows:
    model=stream channel=function channel.target=semcomm.examples.simulators.long_echo
    constraint.power=10
    channel.max_rows=100000
  ising:
    model=stream channel=function channel.target=semcomm.examples.simulators.ising
    constraint.peak=1 constraint.nonnegative=true
  slow-fading:
    model=stream channel=function channel.target=semcomm.examples.simulators.slow_fading
    constraint.power=10
    eval.outage=0.1
  slow-fading-slots:
    model=stream channel=function channel.target=semcomm.examples.simulators.slow_fading
    constraint.power=10
    eval.outage=0.1 channel.block=1008
  slow-fading-pam:
    channel=function channel.target=semcomm.examples.simulators.slow_fading constraint.power=10
    eval.outage=0.1 model=pam model.order=4
  short-bursts: channel=gilbert_elliott
  long-bursts:
    channel=gilbert_elliott channel.to_bad=0.01 channel.to_good=0.05 channel.flips=[0.001,0.4]
  phase-4-qam-6: channel=phase_noise model.order=4 snr_db=6
  phase-16-qam-14: channel=phase_noise model.order=16 snr_db=14
report:
  width: 7.16
publish:
  results.csv: memory.csv
  spectrum.png: memory.png
