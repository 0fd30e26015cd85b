"""Every method by name, and the presets."""

import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from wordvane.errors import WordvaneError
from wordvane.methods.word2vec import CBOW
from wordvane.methods.word2vec.options import automatic_epochs
from wordvane.options import Options, option, refuse_rest
from wordvane.training.model import Method

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

# Each method's package and class.
_CLASSES = {
    "skipgram": "word2vec:SkipGram",
    "cbow": "word2vec:CBOW",
    "glove": "glove:GloVe",
    "svd": "svd:SVD",
    "ppmi": "svd:PPMI",
    "hal": "svd:HAL",
    "coals": "svd:COALS",
    "hellinger": "svd:Hellinger",
    "lsa": "topics:LSA",
    "plsa": "topics:PLSA",
    "lda": "topics:LDA",
    "senses": "senses:Senses",
    "doc2vec": "doc2vec:Doc2Vec",
    "nnlm": "neural:NNLM",
    "hlbl": "neural:HLBL",
    "rnnlm": "neural:RNNLM",
}


class _Methods(Mapping[str, type[Method]]):
    """A family is imported on first use, so that a query on one model does not wait for the others."""

    def __getitem__(self, name: str) -> type[Method]:
        kind: type[Method] = pkgutil.resolve_name(f"wordvane.methods.{_CLASSES[name]}")
        return kind

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


METHODS = _Methods()


def method_named(name: str) -> type[Method]:
    """The class of a method.

    Args:
        name: the method's name, such as "skipgram" or "lda".
    """
    if name not in METHODS:
        raise WordvaneError(f"There is no method {name!r}. The methods are: {', '.join(METHODS)}.")
    return METHODS[name]


Preset = Literal["best"]

# Many epochs at a low rate leave less noise in rare words. A corpus of more words than this needs fewer.
_EPOCHS, _LARGE_CORPUS, _LEAST_EPOCHS = 24, 20_000_000, 10


@dataclass(frozen=True, kw_only=True)
class MethodChoice(Options):
    preset: Preset | None = option(None, "'best' chooses a method and options that trade some speed for quality.")
    phrases: bool = option(False, "Join pairs such as 'new york' first.")


def _best(given: Mapping[str, Any]) -> CBOW:
    """The recipe, less the parts that the given options switch off."""
    objective = given.get("objective", "negative")
    recipe = CBOW(dim=160, window=10, learning_rate=0.027, centre=objective != "softmax")
    if given.get("subwords", True):
        recipe = replace(recipe, subwords=True, shortest_ngram=4, longest_ngram=5)
    return replace(recipe, negative=20, context_weight=2.5) if objective == "negative" else recipe


def with_preset_epochs(method: Method, corpus: "Corpus") -> Method:
    """The preset's method with its number of epochs for this corpus, unless the user chose one."""
    assert isinstance(method, CBOW)
    by_size = round(_EPOCHS * min(_LARGE_CORPUS / corpus.tokens, 1) ** 0.4)
    return replace(method, epochs=method.epochs or max(by_size, automatic_epochs(corpus), _LEAST_EPOCHS))


def choose_method(
    method: Method | str | type[Method] | None, preset: Preset | None, options: Mapping[str, Any]
) -> Method:
    """The method or the preset that the user named, with the options that they gave, which must all be its own."""
    if preset:
        base: Method = _best(options)
        if method not in (None, base.name):
            raise WordvaneError(f"The preset {preset} chooses the method itself ({base.name}). Give one or the other.")
    elif isinstance(method, Method):
        base = method
    else:
        base = method() if isinstance(method, type) else method_named(method or "skipgram")()
    rest = dict(options)
    own = base.own(rest)
    refuse_rest(rest, f"The method {base.name}", base.names())
    return base.with_options(own)


def names_of(kind: type) -> str:
    """The methods of one kind, for a message."""
    return ", ".join(name for name, method in METHODS.items() if issubclass(method, kind))
