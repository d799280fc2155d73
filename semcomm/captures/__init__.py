"""Recorded streams: finding the sent signal in them, and their information rate."""
