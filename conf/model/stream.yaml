# For memory, without a gradient: a Gaussian process or a Markov source, whichever is better.
_target_: semcomm.BestStream
