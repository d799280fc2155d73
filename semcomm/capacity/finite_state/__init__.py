"""Proven bounds on the capacity of a finite-state channel, with and without feedback."""
