# Pairs for task=mi: a table with a header, or an .npz file.
_target_: semcomm.samples.SampleFile
