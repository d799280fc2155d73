"""Models of a channel, fitted to its samples."""
