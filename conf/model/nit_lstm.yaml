# A recurrent input network, for memory and feedback.
defaults:
  - /schema/NitLstm@_here_
  - _self_
  - override /estimator@_global_.estimator: dine_lstm

_target_: semcomm.capacity.nit_lstm.NitLstm
width: 16
learning_rate: 5.0e-3
