# @package _global_
# Proven bounds on finite-state channels, and the search that sees only their samples.
unit: bits
cases:
  trapdoor-feedback: channel=trapdoor channel.feedback=true estimator.gap=4e-4
  ising-feedback: channel=ising channel.feedback=true
  dicode-feedback: channel=dicode_erasure channel.feedback=true
  post-feedback: channel=post channel.feedback=true
  dicode: channel=dicode_erasure estimator=exact estimator.gap=5e-5
  post: channel=post estimator=exact estimator.gap=5e-5
  trapdoor: channel=trapdoor estimator=exact
  ising: channel=ising estimator=exact
  ising-long: channel=ising estimator=exact estimator.gap=2.7e-4 estimator.seconds=900
  dicode-sampled: channel=dicode_erasure
  trapdoor-sampled: channel=trapdoor
  ising-sampled: channel=ising
publish:
  results.csv: finite-state.csv
  case=trapdoor-feedback/proof.npz: proofs/trapdoor-feedback.npz
  case=ising-feedback/proof.npz: proofs/ising-feedback.npz
  case=dicode-feedback/proof.npz: proofs/dicode-feedback.npz
  case=post-feedback/proof.npz: proofs/post-feedback.npz
  case=dicode/proof.npz: proofs/dicode.npz
  case=post/proof.npz: proofs/post.npz
  case=trapdoor/proof.npz: proofs/trapdoor.npz
  case=ising/proof.npz: proofs/ising.npz
  case=ising-long/proof.npz: proofs/ising-long.npz
