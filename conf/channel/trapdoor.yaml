# The input bit joins one in a box, and either of them leaves.
_target_: semcomm.Trapdoor
