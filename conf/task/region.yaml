# The rates that two senders can reach together.
_target_: semcomm.tasks.region.RegionTask
