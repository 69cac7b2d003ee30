"""Measure how well multimodal models understand people.

The public names are those in docs/reference.md: this package's, those of `roomread.tasks`, and a few for dataset
scripts and notebooks. Every other module and name is private, and may change in any release.
"""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi are imported when they are first used, so that `roomread --help` answers at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
