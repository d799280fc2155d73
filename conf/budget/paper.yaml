# The papers' own settings, sized for a GPU. Each entry applies where its option is chosen.
task=capacity:
  # The paper states the batch, the rates and the clip; its code runs 21,100 steps in all.
  trials: 10
  train.steps: 21000
  train.batch_size: 256
  train.critic_steps: 1
  train.learning_rate: 1.0e-4
  train.clip: 0.2
  train.warm_up_steps: 100
  train.settle_steps: 0
  train.anneal: 0
  train.tolerance: 0
task=text:
  # The paper states the batch and the rate. 80 epochs and lambda are the DeepSC reference's.
  data: europarl
  train.steps: 410000
  train.batch_size: 256
  train.learning_rate: 1.0e-4
  train.lexicon_learning_rate: 1.0e-4
  train.decay: false
  train.mi_weight: 0.0009
  train.validations: 80
  train.validation_sentences: 3000
model=nit:
  estimator: mine
  model.learning_rate: 1.0e-4
estimator=chi2:
  estimator.width: 64
  estimator.depth: 4
  estimator.activation: relu
estimator=dine:
  estimator.width: 64
  estimator.depth: 4
  estimator.activation: relu
estimator=infonce:
  estimator.width: 64
  estimator.depth: 4
  estimator.activation: relu
estimator=mine:
  estimator.width: 64
  estimator.depth: 4
  estimator.activation: relu
estimator=smile:
  estimator.width: 64
  estimator.depth: 4
  estimator.activation: relu
  estimator.tau: 0.2
