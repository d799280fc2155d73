# For task=mi: tables, regressions, mixture densities and a critic compete on held-out rows.
_target_: semcomm.Auto
