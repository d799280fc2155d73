"""The default search for vector inputs and outputs, which brackets capacity from both sides."""
