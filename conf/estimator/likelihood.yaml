# For capacity: h(Y) - h(Y | X) by fitted densities, for any noise and SNR.
_target_: semcomm.Likelihood
