"""MediaWiki's markup as plain text.

Templates are removed and not expanded, since that needs the wiki itself. Every pattern takes linear time.
"""

import re
from collections.abc import Collection

from wordvane.text.markup import GAPS, unescape

# Every wiki knows the English names. The Chinese one uses the last two, although its dump does not list them.
UNSHOWN_NAMESPACES = frozenset(["file", "image", "category", "分类", "分類"])
_LINK_DEPTH = 4  # a link in the caption of a picture is 2 deep

_NOT_PROSE = (
    "ref|references|math|chem|ce|gallery|imagemap|timeline|score|graph|hiero|mapframe|maplink|syntaxhighlight|source|"
    "pre|table|templatedata|templatestyles|includeonly|inputbox|categorytree|indicator|nowiki"
)
_ELEMENT = re.compile(
    r"<(?:!--(?:[^-]++|-(?!->))*+(?:-->)?"
    rf"|((?i:{_NOT_PROSE}))(?=[\s/>])[^<>]*+>(?:(?<=/>)|((?:[^<]++|<(?!/?(?i:\1)[\s/>]))*+)</(?i:\1)\s*+>))"
)
_AS_WRITTEN = {ord(character): f"&#{ord(character)};" for character in "<>[]{}|'=*!_"}
_INNER_TEMPLATE = re.compile(r"\{\{[^{}]*+\}\}")
_TEMPLATE_EDGE = re.compile(r"\{\{|\}\}")
_TABLE_EDGE = re.compile(r"\n[: \t]*+(?:\{\||\|\})")
# The rows of a table that a template opens or closes.
_TABLE_ROW = re.compile(r"\n[: \t]*+(?:[|!]|\{\|).*+")
_PLAIN_LINK = re.compile(r"\[\[(?:[^\[\]|:]*+\|)?+([^\[\]:]*+)\]\]")
_LINK = re.compile(r"\[\[(?!\[)((?:[^\[\]]++|\[[^\[\]]*+\])*+)\]\]")
_MEDIA = re.compile(r"\.(?:jpe?g|png|svg|gif|tiff?|webp|xcf|og[gva]|webm|mp3|wav|flac|mid|pdf|djvu|stl)\s*$", re.I)
_LANGUAGE = re.compile(r"(?!doi|mw|wp|voy|rfc|hdl)[a-z]{2,3}(?:-[a-z]{1,9}){0,2}|simple")
_EXTERNAL_LINK = re.compile(r"\[(?:(?:https?:|ftp:)?//|mailto:)[^\s\[\]]*+([^\[\]\n]*+)\]")
_ADDRESS = re.compile(r"https?://[^\s<>\[\]]*+")
_TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9]*+)(?:\s[^<>]*+|/)?>")
_GAPS = {
    **GAPS,
    **dict.fromkeys(["s", "q", "dfn", "samp", "time", "ruby", "rb", "rt", "rp", "noinclude", "onlyinclude"], ""),
    **dict.fromkeys([*_NOT_PROSE.split("|"), "poem", "br"], " "),
}
_SPELLINGS = re.compile(r"-\{(?:([A-Za-z-])\|)?([^{}]*+)\}-")  # -{zh-cn:a; zh-tw:b}-, on wikis with several scripts
_FIRST_SPELLING = re.compile(r"\s*+[a-z]{2,3}(?:-[a-zA-Z]++)?\s*+:([^;]*+)")
_QUOTES = re.compile(r"''++")
_SWITCH = re.compile(r"__[^\W_]++(?:_[^\W_]++){0,3}+__")
_HEADING = re.compile(r"\n=++(.*+)")
_LINE_START = re.compile(r"\n(?:[\s*#:;]++|-{4,}+)++")


def plain_text(markup: str, unshown: Collection[str] = UNSHOWN_NAMESPACES) -> str:
    """An article's prose, with a line for each paragraph, heading and item of a list.

    Links into the `unshown` namespaces, whose names are in lower case, are pictures and categories.
    """
    text = _INNER_TEMPLATE.sub("", _ELEMENT.sub(_element, f"\n{markup}"))
    text = _outside(_outside(text, _TEMPLATE_EDGE), _TABLE_EDGE)
    # Joining the groups of a split is several times as fast as substituting them.
    text = "".join(_EXTERNAL_LINK.split("".join(_PLAIN_LINK.split(text))))
    for _ in range(_LINK_DEPTH):
        text, links = _LINK.subn(lambda link: _link_text(link[1], unshown), text)
        if not links:
            break
    text = _ADDRESS.sub("", _TABLE_ROW.sub("", text))
    text = _TAG.sub(lambda tag: _GAPS.get(tag[1].lower(), tag[0]), text)
    text = _SWITCH.sub(lambda word: word[0] if word[0].upper() != word[0] else "", _SPELLINGS.sub(_spelling, text))
    text = _HEADING.sub(lambda heading: "\n" + heading[1].rstrip("= \t"), _QUOTES.sub("", text))
    return unescape(_LINE_START.sub("\n", text).strip())


def _element(found: re.Match[str]) -> str:
    return found[2].translate(_AS_WRITTEN) if found[1] == "nowiki" and found[2] else ""


def _outside(text: str, edges: re.Pattern[str]) -> str:
    """The text outside pairs of edges, which may be nested. An edge without a partner stays."""
    opened: list[int] = []
    spans: list[tuple[int, int]] = []
    for edge in edges.finditer(text):
        if edge[0][-1] != "}":
            opened.append(edge.start())
        elif opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, edge.end()))
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return "".join([text[start:end] for start, end in zip(starts, ends, strict=True)])


def _link_text(link: str, unshown: Collection[str]) -> str:
    target, piped, shown = link.partition("|")
    prefix, colon, name = target.partition(":")
    if colon and prefix:
        # A dump does not list the other names of a namespace, so a picture is also known by its suffix.
        if prefix.strip().replace("_", " ").lower() in unshown or _MEDIA.search(name):
            return " "
        if not piped and _LANGUAGE.fullmatch(prefix):
            return " "
    if shown:
        return shown
    return target.rpartition(":")[2] if colon and not name.startswith(" ") and not prefix.isdecimal() else target


def _spelling(found: re.Match[str]) -> str:
    if found[1] in ("H", "T", "-"):  # a rule for the rest of the page
        return ""
    return first[1] if (first := _FIRST_SPELLING.match(found[2])) else found[2]
