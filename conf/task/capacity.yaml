# The capacity of a channel.
_target_: semcomm.tasks.capacity.CapacityTask
