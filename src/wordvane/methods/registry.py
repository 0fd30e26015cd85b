"""Every method, by name."""

from importlib import import_module
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.methods.method import Method
from wordvane.methods.word2vec.options import CBOW, SkipGram

_KINDS: list[type[Method]] = [SkipGram, CBOW]
for _package, _names in {"glove": "GloVe", "svd": "SVD PPMI HAL COALS Hellinger", "topics": "LSA PLSA LDA"}.items():
    if Path(__file__).with_name(_package).joinpath("options.py").exists():
        _module = import_module(f"wordvane.methods.{_package}.options")
        _KINDS += [getattr(_module, name) for name in _names.split() if hasattr(_module, name)]
METHODS = {kind.name: kind for kind in _KINDS}


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise WordvaneError(f"There is no method {name!r}. The methods are: {', '.join(METHODS)}.")
    return METHODS[name]
