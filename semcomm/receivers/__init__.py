"""Receivers: posteriors of what was sent, fitted to a capture and scored on held-out symbols."""
