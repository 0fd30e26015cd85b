"""The articles of a MediaWiki dump, and of the files that WikiExtractor and gensim's segment_wiki make from one."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from wordvane.errors import WordvaneError
from wordvane.text import limits
from wordvane.text.markup import unescape, without_markup
from wordvane.text.processes import map_in_processes
from wordvane.text.wikitext import UNSHOWN_NAMESPACES, plain_text

Article = dict[str, str]

BATCH_BYTES = 1 << 20
_DUMP_START = re.compile(rb"\s*+(?:<\?xml[^>]*+>\s*+)?<mediawiki[\s>]")
_PAGE_END, _DUMP_END = b"</page>", b"</mediawiki>"
_BETWEEN_DUMPS = re.compile(rb"</mediawiki>\s*+(?:<\?xml[^>]*+>\s*+)?<mediawiki[^<>]*+>")
_UNSHOWN_KEYS = ("6", "14")  # of files and categories
_MOST_UNPACKING_THREADS = 8  # each feeds about four processes
_DOC_START = re.compile(r'<doc id="([^"]*+)"(?: revid="[^"]*+")? url="([^"]*+)" title="(.*)">\s*+')
_EXTRACTED_FIELDS = frozenset(["id", "url", "title", "text"])


class _Wiki(NamedTuple):
    label: str
    namespaces: frozenset[str]
    unshown: frozenset[str]


def is_dump(head: bytes) -> bool:
    return bool(_DUMP_START.match(head))


def unpack_bzip2(path: Path, threads: int) -> Iterator[bytes]:
    """Several blocks are decompressed at once, so the file need not be a multistream one."""
    import indexed_bzip2

    try:
        with indexed_bzip2.open(str(path), parallelization=min(threads // 4 + 1, _MOST_UNPACKING_THREADS)) as file:
            while block := file.read(BATCH_BYTES):
                yield block
    except (RuntimeError, ValueError, IndexError, OSError) as error:
        raise WordvaneError(f"{path} is damaged or cut short ({error!s:.200}). Download it again.") from error


def dump_articles(blocks: Iterable[bytes], label: str, processes: int) -> Iterator[list[Article]]:
    """The articles in their order, some at a time. Redirects and the pages of other namespaces are left out."""
    batches = _whole_pages(blocks, label)
    first = next(batches, b"")
    names = {
        space.get("key"): (space.text or "").lower() for space in _parse(first, label).iterfind("siteinfo//namespace")
    }
    unshown = UNSHOWN_NAMESPACES.union(filter(None, map(names.get, _UNSHOWN_KEYS)))
    wiki = _Wiki(label, frozenset(filter(None, names.values())), unshown)
    yield from map_in_processes(_articles, zip(itertools.chain([first], batches), itertools.repeat(wiki)), processes)


def _whole_pages(blocks: Iterable[bytes], label: str) -> Iterator[bytes]:
    """What is inside the root element, cut after pages. XML escapes any `</page>` in their text."""
    held, tags, in_root = bytearray(), 0, False
    for block in blocks:
        searched = max(len(held) - len(_PAGE_END), 0)
        held += block
        if (end := held.rfind(_PAGE_END, searched)) >= 0:
            if not in_root:
                if not (root := _DUMP_START.match(start := bytes(held[:1000]).removeprefix(b"\xef\xbb\xbf"))):
                    raise WordvaneError(f"{label} is not a MediaWiki dump: it starts {start[:40]!r}.")
                in_root, held[: held.index(b">", root.end() - 1) + 1] = True, b""
                end = held.rfind(_PAGE_END)
            yield bytes(memoryview(held)[: end + len(_PAGE_END)])
            del held[: end + len(_PAGE_END)]
            tags = 0
        else:
            tags += block.count(b"<")
        if len(held) > limits.MOST_ARTICLE_BYTES or tags > limits.MOST_CELLS:
            raise WordvaneError(
                f"A page of {label} is larger than {limits.MOST_ARTICLE_BYTES >> 20} MB or has millions of tags. "
                "Use a pages-articles dump, which has no history of revisions."
            )
    if not held.rstrip().endswith(_DUMP_END) or b"<page>" in held:
        raise WordvaneError(f"{label} is cut short: it does not end with {_DUMP_END.decode()}. Download it again.")


def _parse(pages: bytes, label: str) -> ElementTree.Element:
    """Inside an element there can be no DTD, and so no entity that expands or names a file."""
    try:
        return ElementTree.fromstring(b"<pages>%b</pages>" % _BETWEEN_DUMPS.sub(b"", pages))
    except ElementTree.ParseError as error:
        cause = str(error).partition(":")[0]
        raise WordvaneError(f"{label} is damaged: its XML is not valid ({cause}). Download it again.") from None


def _articles(pages: bytes, wiki: _Wiki) -> list[Article]:
    articles = []
    for page in _parse(pages, wiki.label).iterfind("page"):
        title, revisions = page.findtext("title", ""), page.findall("revision")
        prefix, colon, _ = title.partition(":")
        # Old dumps mark neither namespaces nor redirects.
        namespace = page.findtext("ns", prefix if colon and prefix.lower() in wiki.namespaces else "0")
        if namespace.strip() != "0" or page.find("redirect") is not None or not revisions:
            continue
        markup = revisions[-1].findtext("text", "")
        is_article = revisions[-1].findtext("model", "wikitext") == "wikitext" and markup[:9].lower() != "#redirect"
        if is_article and (text := plain_text(markup, wiki.unshown)):
            articles.append({"id": page.findtext("id", ""), "title": title, "text": text})
    return articles


def is_extracted(head: bytes) -> bool:
    """Whether this is the start of WikiExtractor's default format."""
    return head.startswith(b"<doc ") and bool(_DOC_START.fullmatch(head[:4096].splitlines()[0].decode(errors="ignore")))


def extracted_articles(batches: Iterable[list[str]], label: str) -> Iterator[list[Article]]:
    """The `<doc>` elements among some lines. They are not valid XML, since their titles are not escaped."""
    opening: re.Match[str] | None = None
    body: list[str] = []
    size = 0
    for lines in batches:
        articles = []
        for line in lines:
            found = _DOC_START.fullmatch(line.lstrip("\ufeff")) if "<doc id=" in line else None
            if opening and line.startswith("</doc>"):
                title = unescape(opening[3])
                text = "\n".join(body[1:] if body and unescape(body[0]).strip() == title else body)
                articles.append({"id": opening[1], "url": opening[2], "title": title, "text": _unescaped(text)})
                opening, body, size = None, [], 0
            elif found and not opening:
                opening = found
            elif opening and not found:
                body += [line] if line else []
                size += len(line) + 1
            elif line.strip():
                raise WordvaneError(f"{label} is damaged: {line!r:.60} does not fit its <doc> and </doc> lines.")
        if opening:
            limits.check_record(opening[0], size)
            limits.check_cells(opening[0], len(body))
        yield articles
    if opening:
        raise WordvaneError(f"{label} is cut short: the article {opening[3]!r:.60} has no </doc>.")


def _unescaped(text: str) -> str:
    """WikiExtractor escapes the text, and with it any tags that it has left."""
    return without_markup(unescape(text))


def is_extracted_record(record: object) -> bool:
    """Whether this is a JSON record of WikiExtractor or segment_wiki."""
    if not isinstance(record, dict):
        return False
    return (
        record.keys() - {"revid"} == _EXTRACTED_FIELDS or {"title", "section_titles", "section_texts"} <= record.keys()
    )


def with_plain_text(record: Any) -> Any:
    """A record of segment_wiki with the field `text` added. Its sections still hold some markup."""
    if not isinstance(record, dict) or "text" in record:
        return record
    titles, texts = record.get("section_titles"), record.get("section_texts")
    if not isinstance(titles, list) or not isinstance(texts, list):
        return record
    # segment_wiki calls the lead of every article "Introduction".
    sections = itertools.zip_longest(["", *titles[1:]], texts, fillvalue="")
    return record | {"text": plain_text("\n".join(f"{title}\n{text}" for title, text in sections))}
