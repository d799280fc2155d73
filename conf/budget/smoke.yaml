# Seconds, for tests. Each entry applies where its option is chosen.
task=capacity:
  train.steps: 60
  train.batch_size: 256
  train.warm_up_steps: 60
  train.settle_steps: 40
  eval.samples: 16384
task=evaluate:
  eval.snr_db: [0, 9, 18]
  eval.sentences: 100
task=mi:
  train.steps: 100
  train.warm_up_steps: 25
task=region:
  train.steps: 20
  train.warm_up_steps: 20
  train.settle_steps: 20
  eval.samples: 16384
task=text:
  train.steps: 60
  train.batch_size: 32
  train.learning_rate: 0.01
  train.sampled_words: 512
  train.mi_symbols: 256
  train.validations: 2
  train.validation_sentences: 50
  eval.snr_db: [0, 9, 18]
  eval.sentences: 100
channel=measured:
  channel.steps: 100
model=bilstm_jscc:
  model.width: 32
  model.layers: 1
model=deepsc:
  model.width: 32
  model.layers: 1
  model.heads: 2
  model.hidden: 64
model=deepsc_paper:
  model.width: 32
  model.layers: 1
  model.heads: 2
  model.hidden: 64
model=grid:
  model.count: 65
  model.steps: 100
model=lm_jscc:
  model.vocabulary: 2000
  model.order: 3
  model.context: 16
model=lm_ldpc:
  model.vocabulary: 2000
  model.order: 3
model=lm_polar:
  model.vocabulary: 2000
  model.order: 3
model=points:
  model.rows: 30000
  model.steps: 120
  model.count: 256
model=secrecy:
  model.rows: 30000
  model.steps: 120
  model.count: 64
model=stream:
  model.symbols: 16000
model=pam:
  model.symbols: 16000
  model.steps: 40
model=qam:
  model.symbols: 16000
  model.steps: 40
model=psk:
  model.symbols: 16000
  model.steps: 40
model=constellation:
  model.symbols: 16000
  model.steps: 40
