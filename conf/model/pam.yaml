# Equally spaced levels with Gray labels.
_target_: semcomm.capacity.alphabets.Pam
