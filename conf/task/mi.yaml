# The mutual information of the pairs in data.path.
_target_: semcomm.tasks.mi.MiTask
