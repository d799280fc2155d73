# The capacity paper's input network.
_target_: semcomm.Nit
