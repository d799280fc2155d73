"""Inputs that are judged by the rate of a stream: constellations, and processes with memory."""
