# Equally spaced phases with Gray labels.
_target_: semcomm.Psk
