# The Nguyen-Wainwright-Jordan bound.
_target_: semcomm.Nwj
