# A recurrent input network, for memory and feedback.
_target_: semcomm.NitLstm
