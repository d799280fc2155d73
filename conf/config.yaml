# The groups that a command chooses from. An option's file names a class, whose constructor holds
# the defaults. semcomm/resolver/defaults.py says which setting wins where several name one key.
defaults:
  - task: null
  - channel: null
  - estimator: null
  - model: null
  - data: null
  - phy: null
  - prior: null
  - budget: null
  - experiment: null
  - _self_
