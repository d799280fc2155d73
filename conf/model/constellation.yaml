# Your own points, from the table in model.path.
_target_: semcomm.OwnPoints
