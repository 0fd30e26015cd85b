"""The options for reading a corpus."""

from dataclasses import dataclass
from typing import Literal

from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled
from wordvane.text.tokenizer import Splitter


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    min_count: int = option(5, "Leave out words that occur less often than this.", at_least=1)
    max_words: int | None = option(None, "Keep only this many of the commonest words. Default: all.", at_least=2)
    tokenizer: Literal["words", "whitespace"] | Splitter = option(
        "words",
        "'words' lower-cases and drops punctuation; 'whitespace' splits at spaces and changes nothing.",
        flag=Literal["words", "whitespace"],
    )
    keep_case: bool = option(False, "Do not lower-case.")
    encoding: str = option("utf-8", "Encoding of the files, such as cp1252 or utf-16.")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "".encode(self.encoding)
        except LookupError:
            raise WordvaneError(
                f"{spelled('encoding')} must name a text encoding such as utf-8 or cp1252, not {self.encoding!r}."
            ) from None
