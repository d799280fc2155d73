# The search for the secrecy capacity of a channel with an eavesdropper.
_target_: semcomm.SecrecySearch
