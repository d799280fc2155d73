# Sized for two CPU cores: every part's own defaults.
{}
