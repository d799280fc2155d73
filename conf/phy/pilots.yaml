# The receiver estimates each fade from pilots, which are charged.
_target_: semcomm.Pilots
