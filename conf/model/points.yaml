# For vector inputs: Blahut-Arimoto on moving points, bracketed by the dual bound.
_target_: semcomm.MovingPoints
