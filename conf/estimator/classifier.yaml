# A label-smoothed classifier of joint against shuffled pairs.
_target_: semcomm.Classifier
