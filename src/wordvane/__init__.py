"""Turn text into word vectors, and answer questions with them."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "TextVectorizer"]  # `import *` must work without scikit-learn
