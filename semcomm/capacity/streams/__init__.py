"""Inputs that are judged on whole streams: constellations, and inputs for channels with memory."""
