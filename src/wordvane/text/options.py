"""The options for reading a corpus."""

import codecs
from dataclasses import dataclass
from typing import Literal

from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled
from wordvane.text.tokenizer import Splitter

# Options that only some sources can honour.
FOR_CSV = ("delimiter", "quotes")
FOR_FILES = ("encoding", "input_format", "members", "sheet", *FOR_CSV)
FOR_TEXT = ("tokenizer", "tokenizer_version", "keep_case", "segment")
FOR_TABLES = ("column", "group_by", "order_by")
FOR_WALKS = ("walks", "walk_length", "p", "q")
FOR_GRAPHS = ("directed", "weighted", "weight", "adjacency", *FOR_WALKS)
# Those that say where the records of a file are. A trained model decides the rest.
FINDING_RECORDS = ("column", "unit", "header", "keep_markup", *FOR_FILES)

InputFormat = Literal["text", "csv", "tsv", "jsonl", "parquet", "excel", "html", "conllu", "mediawiki"]


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """How a source is read and tokenized, and which of its words make up the vocabulary."""

    min_count: int | None = option(
        None, "Leave out words that occur less often than this. Default: 5, or 1 for sequences of items.", at_least=1
    )
    max_words: int | None = option(None, "Keep only this many of the commonest words. Default: all.", at_least=2)
    items: bool | None = option(
        None,
        "Tokens are ids, such as products or nodes, and are kept as written. "
        "Default: on for integers, events and a column of lists.",
    )
    tokenizer: Literal["words", "whitespace"] | Splitter = option(
        "words",
        "'words' lower-cases and drops punctuation; 'whitespace' splits at spaces and changes nothing.",
        flag=Literal["words", "whitespace"],
    )
    tokenizer_version: int = option(
        2, "Version of the rules of 'words'. 1 splits text as for models of format version 2.", at_least=1, at_most=2
    )
    keep_case: bool = option(False, "Do not lower-case.")
    segment: bool | None = option(
        None, "Split Chinese, Japanese and Thai into words. Default: if a tenth of the text needs it."
    )
    encoding: str = option("utf-8", "Encoding of the files, such as cp1252 or utf-16.")
    input_format: InputFormat | None = option(None, "What the files hold. Default: what their names or signatures say.")
    members: tuple[str, ...] = option(
        (), "The files of a zip or tar archive to read, such as 'train/*.txt'; repeat for several. Default: all."
    )
    unit: Literal["line", "paragraph", "file"] = option(
        "line", "One record of plain text. Within a paragraph or a file, line breaks are spaces."
    )
    column: tuple[str, ...] = option((), "The column of a table to read; repeat for several. Default: its only text.")
    keep_markup: bool = option(False, "Do not remove HTML tags and entities from the text of a table.")
    header: bool | None = option(
        None, "Whether a table's first row names its columns. If not, they are 1, 2, 3 and so on. Default: it does."
    )
    delimiter: str | None = option(
        None, "What divides the cells of a CSV file, such as ';' or 'tab'. Default: what its header shows."
    )
    quotes: bool | None = option(
        None, "Whether quotes enclose cells, or are only text. Default: they do, and in TSV where they make sense."
    )
    sheet: str | None = option(None, "The sheet of a workbook to read. Default: its only one.")
    group_by: tuple[str, ...] = option((), "Read a table of events: rows that agree in this column are one sequence.")
    order_by: str | None = option(None, "The column of numbers or times that orders events. Default: the row order.")
    time_format: str | None = option(
        None, "How the times of events are written, such as '%d/%m/%y %H:%M'. Default: what the column shows."
    )
    pad: int | None = option(None, "The integer that fills up short sequences.", at_least=-(2**63), below=2**63)
    graph: bool | None = option(
        None, "The source is a graph, such as a list of edges. Train on its random walks, as DeepWalk and node2vec do."
    )
    directed: bool | None = option(
        None, "Walk each edge only from its source to its target. Default: for a DiGraph or an asymmetric matrix."
    )
    weighted: bool | None = option(
        None, "Whether a third value is the edge's weight, or is ignored. Default: what the source shows."
    )
    weight: str | None = option(None, "The column or attribute that holds the edges' weights. Default: 'weight'.")
    adjacency: bool | None = option(
        None, "Whether each row is a node and all its neighbours, or one edge. Default: what the source shows."
    )
    walks: int | None = option(None, "Walks from each node. Default: 10.", at_least=1, at_most=1_000_000)
    walk_length: int | None = option(None, "Nodes in a walk. Default: 80.", at_least=2, at_most=100_000)
    p: float | None = option(
        None, "node2vec's return parameter: below 1, walks tend to step back. Default: 1.", at_least=1e-9, at_most=1e9
    )
    q: float | None = option(
        None, "node2vec's in-out parameter: below 1, walks tend to move away. Default: 1.", at_least=1e-9, at_most=1e9
    )

    def __post_init__(self) -> None:
        for name in ("column", "group_by", "members"):
            given = getattr(self, name)
            names = () if given is None else given if isinstance(given, list | tuple) else [given]
            if all(isinstance(one, str | int) for one in names):  # pandas numbers the columns that have no name
                object.__setattr__(self, name, tuple(map(str, names)))
        if isinstance(weight := vars(self)["weight"], int):
            object.__setattr__(self, "weight", str(weight))
        super().__post_init__()
        self._check_graph()
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise WordvaneError(
                f"{spelled('encoding')} must name a text encoding such as utf-8 or cp1252, not {self.encoding!r}."
            ) from None
        if codecs.lookup(self.encoding).name == "utf-8":
            object.__setattr__(self, "encoding", "utf-8")
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (not self.delimiter or set(self.delimiter) & set('"\r\n\0')):
            raise WordvaneError(f"{spelled('delimiter')} cannot be {self.delimiter!r}. Give one such as ';' or 'tab'.")
        if self.order_by is not None and not self.group_by:
            raise WordvaneError(f"{spelled('order_by')} needs {spelled('group_by')}, to say which rows go together.")
        if self.time_format is not None and self.order_by is None:
            raise WordvaneError(f"{spelled('time_format')} needs {spelled('order_by')}, the column of the times.")
        if self.items and self.segment:
            self.refuse("items", "segment")
        if callable(self.tokenizer):
            self.refuse("your own tokenizer", "keep_case", "segment", "tokenizer_version")
        elif self.tokenizer == "whitespace":
            self.refuse("the whitespace tokenizer", "tokenizer_version", *["segment"] if self.segment else [])

    def _check_graph(self) -> None:
        if not self.graph:
            for name in FOR_GRAPHS:
                if getattr(self, name) is not None:
                    raise WordvaneError(f"{spelled(name)} applies only with {spelled('graph')}.")
            return
        if self.items is False:
            self.refuse("a graph, whose nodes are always items", "items")
        if self.weighted is False:
            self.refuse("a graph without weights", "weight")
        if self.column and (len(self.column) != 2 or self.column[0] == self.column[1]):
            raise WordvaneError(
                f"For a graph, give {spelled('column')} two names: the source's and then the target's. "
                f"Name the weights with {spelled('weight')}."
            )

    @property
    def walk_options(self) -> dict[str, object]:
        """How a graph was walked, which an update of its model repeats."""
        return {name: getattr(self, name) for name in ("directed", *FOR_WALKS)}

    @property
    def header_names(self) -> tuple[str, ...]:
        """The names that a table's header is expected to hold."""
        return () if self.header is False else (*self.column, *self.group_by, *filter(None, [self.order_by]))

    @property
    def rows_are_items(self) -> bool:
        """Whether each row of a CSV file is a sequence, with an item in each cell."""
        return bool(self.adjacency if self.graph else self.items) and not self.column and not self.group_by

    @property
    def removes_markup(self) -> bool:
        """Whether a table's text loses its HTML. Ids and the other tokenizers get it as it is written."""
        return self.tokenizer == "words" and not self.items and not self.keep_markup

    def refuse(self, source: str, *names: str) -> None:
        """Raise if any of these options is set, since it would be ignored."""
        for name in names:
            value = getattr(self, name)
            # Only the lack of a header is particular to CSV.
            if value != self.__dataclass_fields__[name].default and (name, value) != ("header", True):
                raise WordvaneError(f"{spelled(name)} does not apply to {source}. Leave it out.")
