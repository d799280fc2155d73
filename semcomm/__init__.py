"""Channel capacity and text semantic communication experiments."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that
# `import semcomm` doesn't wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
