# Y = hX + N with h unknown at both ends. snr_db sets E|X|^2 <= 10^(dB/10).
defaults:
  - /schema/Component@_here_
  - _self_
  - override /model@_global_.model: atoms

_target_: semcomm.channels.NoncoherentRayleigh
