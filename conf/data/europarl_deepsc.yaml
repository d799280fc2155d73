# The 73,472 lines of Europarl's source release that the DeepSC literature uses.
_target_: semcomm.EuroparlDeepsc
