# Any complex number may be sent, and the receiver is told the true fade.
_target_: semcomm.text.phy.Ideal
