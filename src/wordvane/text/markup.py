"""HTML as plain text: whole pages, and the tags and entities that are left in scraped text."""

import html
import re
from collections.abc import Iterable
from html.entities import html5
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.text import limits

# Tags that end a line of text, tags that may stand inside a word, and tags whose content is not shown as text.
_BLOCKS = (
    "article|aside|blockquote|body|br|caption|center|dd|details|div|dl|dt|figcaption|figure|footer|form|h1|h2|h3|h4|"
    "h5|h6|head|header|hr|html|legend|li|main|nav|ol|p|pre|section|summary|table|tbody|tfoot|thead|title|tr|ul"
)
_INLINE = "a|abbr|b|bdi|big|cite|code|del|em|font|i|ins|kbd|mark|o:p|small|span|strike|strong|sub|sup|tt|u|var|wbr"
_UNSHOWN = frozenset(["script", "style", "template", "noscript", "iframe", "svg", "rt", "rp", "annotation"])
_SPACED = "td|th|img|button|input|label|option|textarea"
GAPS = {
    **dict.fromkeys(_INLINE.split("|"), ""),
    **dict.fromkeys(_SPACED.split("|"), " "),
    **dict.fromkeys([*_BLOCKS.split("|"), "address"], "\n"),
}

# Each attribute needs a value, so that "a<b and c>d" is not a tag.
_ATTRIBUTE = r"""\s*+(?:[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)|(?<=["']\s)[a-z-]++)"""
# Corpora use <s>, <time>, <link> and <address> as tokens, like <unk>. They are tags only if they have attributes.
_TAG = re.compile(
    rf"</?(?=({_BLOCKS}|{_INLINE}|{_SPACED}|[a-z][\w:-]*+(?=\s{_ATTRIBUTE}))[\s/>])\1(?:{_ATTRIBUTE}){{0,200}}+\s*+/?>",
    re.IGNORECASE,
)
# Each search for the end stops at the next start, so that many unclosed starts take linear time.
_UNSHOWN_PART = re.compile(
    r"<(?:!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|!doctype[^<>]*+>"
    r"|(script|style|iframe)\b[^<>]*+>(?:[^<]++|<(?!/?\1\b))*+</\1\s*+>)",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:amp;){0,3}(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};)")
_PAGE_START = re.compile(rb"\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+){0,9}+<(?:!doctype\s+html|html[\s>])", re.I | re.S)
_IDLE_PARSERS: list[Any] = []  # making one takes longer than reading a small page
_LINE_BREAKS = re.compile(r"\n\s*")


def unescape(text: str) -> str:
    """Decode the entities that end with a semicolon, and so leave "AT&T" and "?a=1&copy=2" alone."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    if entity[1][0] == "#":
        return html.unescape(f"&{entity[1]}")
    return html5.get(entity[1]) or entity[0].replace("&amp;", "&")


def without_markup(text: str) -> str:
    """Remove HTML's own tags and decode its entities. Anything else, such as `a < b` or `<unk>`, stays."""
    bare = _without_tags(text)
    plain = unescape(bare)
    # Among real tags, an escaped one is an example of code. Without them, the markup itself was escaped.
    return _without_tags(plain) if len(plain) < len(bare) == len(text) else plain


def _without_tags(text: str) -> str:
    if "<" not in text:
        return text
    limits.check_tags(text, text.count("<"))
    return _TAG.sub(lambda tag: GAPS.get(tag[1].lower(), " "), _UNSHOWN_PART.sub(" ", text))


def is_page(head: bytes) -> bool:
    return bool(_PAGE_START.match(head, 0, 1 << 14))


class _Page:
    """Collects the text from the events of lxml's parser."""

    def begin(self, label: str) -> None:
        self._label, self._depth = label, 0
        self._hidden_at = self._preformatted = 0
        self._parts: list[str] = []
        self._in_title, self.title = False, ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.MOST_HTML_DEPTH:
            raise WordvaneError(
                f"{self._label} has elements that are nested more than {limits.MOST_HTML_DEPTH:,} deep. "
                "Close its tags, or leave it out."
            )
        if self._hidden_at:
            return
        if tag in _UNSHOWN or (attributes and attributes.get("hidden") not in (None, "until-found")):
            self._hidden_at = self._depth
            return
        self._preformatted += tag == "pre"
        self._in_title = tag == "title" and not self.title
        self._parts.append(GAPS.get(tag, ""))

    def end(self, tag: str) -> None:
        if not self._hidden_at:
            self._preformatted -= tag == "pre"
            self._in_title = False
            self._parts.append(GAPS.get(tag, ""))
        elif self._hidden_at == self._depth:
            self._hidden_at = 0
        self._depth -= 1

    def data(self, text: str) -> None:
        if not self._hidden_at:
            self._parts.append(text if self._preformatted else text.replace("\n", " "))
            if self._in_title and len(self.title) < 1000:
                self.title += self._parts[-1]

    def close(self) -> str:
        return _LINE_BREAKS.sub("\n", "".join(self._parts)).strip()


def read_page(blocks: Iterable[bytes], label: str) -> dict[str, str]:
    """The title of a page in UTF-8, and the text that it shows, with a line for the title and each paragraph."""
    from lxml import etree

    source, tags = bytearray(), 0
    for block in blocks:
        source += block
        tags += block.count(b"<")
        limits.check_record(source)
        limits.check_tags(source, tags)
    try:
        parser = _IDLE_PARSERS.pop()
    except IndexError:
        parser = etree.HTMLParser(target=_Page(), huge_tree=True, encoding="utf-8")
    parser.target.begin(label)
    parser.feed(bytes(source))
    text, title = parser.close(), parser.target.title.strip()
    parser.target.begin("")  # which frees the text
    _IDLE_PARSERS.append(parser)
    return {"title": title, "text": text}
