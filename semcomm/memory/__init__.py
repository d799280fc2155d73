"""Channels with memory: finding it, the rate of a capture, and inputs that use it."""
