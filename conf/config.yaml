defaults:
  - schema/Config@_global_
  - _self_
  # A group further down may override the choice of one above it.
  - estimator: mine
  - model: nit
  - data: null
  - channel: awgn
  - budget: standard
  - task: capacity
  # What suits an option in a task; then a preset; then what the budget changes.
  - optional suited/estimator@_global_: ${task}/${estimator}
  - optional suited/model@_global_: ${task}/${model}
  - experiment: null
  - case: null  # one line of an experiment, where that takes more than one key
  - optional size/task@_global_: ${budget}/${task}
  - optional size/channel@_global_: ${budget}/${channel}
  - optional size/model@_global_: ${budget}/${model}
  - optional size/estimator@_global_: ${budget}/${estimator}
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  # semcomm writes the run folder itself, once it knows that the folder is free.
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: .
  job:
    chdir: false
