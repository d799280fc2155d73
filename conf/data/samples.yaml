# Samples for task=mi: a table, or arrays from NumPy or MATLAB.
_target_: semcomm.SampleFile
