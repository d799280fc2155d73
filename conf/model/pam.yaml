# Equally spaced levels with Gray labels.
_target_: semcomm.Pam
