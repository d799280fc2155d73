# The previous output is repeated with the probability channel.alpha.
_target_: semcomm.Post
