"""Channels written as a user would write them, to copy and change."""
