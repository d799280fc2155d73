# @package _global_
# QAM by quadrature and as a black box; then points shaped at the SNR of each published record.
defaults:
  - override /channel: awgn_complex
  - override /model: qam

cases:
  4-0: model.order=4 snr_db=0
  function-4-0:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=4 constraint.power=1
  16-5: model.order=16 snr_db=5
  function-16-5:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=16 constraint.power=3.162278
  16-10: model.order=16 snr_db=10
  function-16-10:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=16 constraint.power=10
  64-15: model.order=64 snr_db=15
  function-64-15:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=64 constraint.power=31.62278
  256-20: model.order=256 snr_db=20
  function-256-20:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=256 constraint.power=100
  1024-26: model.order=1024 snr_db=26
  function-1024-26:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=1024 constraint.power=398.1072
  mb-16-8: model.order=16 snr_db=8 model.shaping=maxwell_boltzmann
  function-mb-16-8:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=16 constraint.power=6.309573 model.shaping=maxwell_boltzmann
  mb-64-14: model.order=64 snr_db=14 model.shaping=maxwell_boltzmann
  function-mb-64-14:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=64 constraint.power=25.11886 model.shaping=maxwell_boltzmann
  mb-256-20: model.order=256 snr_db=20 model.shaping=maxwell_boltzmann
  function-mb-256-20:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=256 constraint.power=100 model.shaping=maxwell_boltzmann
  record-2d-16: model.order=16 snr_db=10.117 model.shaping=geometric objective=gmi
  record-2d-64: model.order=64 snr_db=15.003 model.shaping=geometric objective=gmi
  record-2d-256: model.order=256 snr_db=19.745 model.shaping=geometric objective=gmi
  record-4d-64:
    channel.polarisations=2 model.order=64 snr_db=7.417 model.shaping=geometric objective=gmi
  record-4d-256:
    channel.polarisations=2 model.order=256 snr_db=9.962 model.shaping=geometric objective=gmi
  record-function-64:
    channel=function channel.target=semcomm.examples.simulators.complex_gaussian
    channel.input_dim=2 model.order=64 constraint.power=31.6446
    model.shaping=geometric objective=gmi
publish:
  results.csv: constellations.csv
  required-snr.csv: required-snr.csv
  records.png: records.png
  case=record-2d-16/input_law.csv: points-2d-16.csv
  case=record-2d-64/input_law.csv: points-2d-64.csv
  case=record-2d-256/input_law.csv: points-2d-256.csv
  case=record-4d-64/input_law.csv: points-4d-64.csv
  case=record-4d-256/input_law.csv: points-4d-256.csv
