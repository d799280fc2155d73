# The Nguyen-Wainwright-Jordan bound.
_target_: semcomm.estimators.Nwj
