"""Image classification by TV-L1 decomposition (Fang et al. 2014) and context-aware coding (Xiao et al. 2014).

The public names are listed in __init__.pyi. Each is imported on first use, so importing the package
loads and compiles nothing.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
