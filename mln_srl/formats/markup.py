"""The text that HTML markup displays, with its offsets. Markdown, subtitles and plain text may all contain HTML."""

import re
from collections.abc import Iterable, Iterator
from html import unescape
from html.parser import HTMLParser
from typing import Literal, NamedTuple

BLOCK_TAGS = frozenset(
    str.split(
        "address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption "
        "figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main menu nav ol option p pre section "
        "select summary table tbody td tfoot th thead title tr ul"
    )
)
INLINE_TAGS = frozenset(
    str.split("a abbr b big br cite code del em font i img ins link mark meta q s small span strong sub sup u wbr")
)
# Their content is not prose.
HIDDEN_TAGS = frozenset(str.split("iframe math noscript pre rt script style svg template textarea"))
CHARACTER_REFERENCE = r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[a-zA-Z][a-zA-Z0-9]{1,31})"
TERMINATED_REFERENCE = re.compile(f"{CHARACTER_REFERENCE};")
REFERENCE_OR_WHITESPACE = re.compile(rf"{CHARACTER_REFERENCE};?|[ \t\r\n\f]{{2,}}|[\t\r\n\f]")

# Values of `Segment.text`: the end of a paragraph, and a line end that the format displays as a space.
BLOCK_BREAK = "\n\n"
SOFT_BREAK = "\r"

TokenKind = Literal["text", "start", "end", "empty", "comment", "unclosed"]


class Segment(NamedTuple):
    """The source from `start` to `end` displays as `text`. If the lengths agree, it maps character by character."""

    start: int
    end: int
    text: str


class HtmlToken(NamedTuple):
    """A run of text, a tag or a comment. An "unclosed" token is a construct that the end of the input interrupts."""

    start: int
    end: int
    kind: TokenKind
    tag: str = ""
    has_bare_attribute: bool = False


class _Tokenizer(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", source))]
        self.events: list[tuple[int, TokenKind, str, bool]] = []

    def record_event(self, kind: TokenKind, tag: str = "", attributes: Iterable[tuple[str, str | None]] = ()) -> None:
        line, column = self.getpos()
        has_bare_attribute = any(value is None for _, value in attributes)
        self.events.append((self.line_starts[line - 1] + column, kind, tag, has_bare_attribute))

    def handle_data(self, data: str) -> None:
        self.record_event("text")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.record_event("start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.record_event("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.record_event("end", tag)

    def handle_comment(self, data: str) -> None:
        self.record_event("comment")

    def handle_decl(self, decl: str) -> None:
        self.record_event("comment")

    def handle_pi(self, data: str) -> None:
        self.record_event("comment")


def tokenize_html(source: str, offset: int = 0) -> list[HtmlToken]:
    """Return the tokens of `source`, with `offset` added to their positions."""
    tokenizer = _Tokenizer(source)
    # References are decoded later, with their offsets. A browser reads "<![" as a comment, but html.parser may raise.
    tokenizer.feed(source.replace("&", "_").replace("<![", "<!_"))
    # close() would rescan the remainder from each "<", in quadratic time.
    tokenizer.record_event("unclosed")
    ends = [*(event[0] for event in tokenizer.events[1:]), len(source)]
    return [
        HtmlToken(offset + start, offset + end, kind, tag, has_bare_attribute)
        for (start, kind, tag, has_bare_attribute), end in zip(tokenizer.events, ends, strict=True)
        if start < end
    ]


class HtmlExtractor:
    """Extracts the displayed text from the HTML fragments of one `source`, in their order."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._hidden_tag = ""
        self._hidden_depth = 0

    @property
    def is_hidden(self) -> bool:
        """Whether the fragments so far end inside an element of `HIDDEN_TAGS`."""
        return self._hidden_depth > 0

    def extract_range(self, start: int, end: int) -> Iterator[Segment]:
        """Yield the segments of the fragment `source[start:end]`."""
        return self.extract_tokens(tokenize_html(self.source[start:end], start))

    def extract_tokens(self, tokens: Iterable[HtmlToken]) -> Iterator[Segment]:
        """Yield the segments of `tokens`, which come from `source`."""
        for token in tokens:
            if self.is_hidden:
                if token.tag == self._hidden_tag:
                    self._hidden_depth += {"start": 1, "end": -1}.get(token.kind, 0)
            elif token.kind in ("text", "unclosed"):
                yield from self._extract_text(token.start, token.end)
            else:
                if token.tag in BLOCK_TAGS:
                    yield Segment(token.start, token.end, BLOCK_BREAK)
                elif token.tag == "br":
                    yield Segment(token.start, token.end, "\n")
                if token.kind == "start" and token.tag in HIDDEN_TAGS:
                    self._hidden_tag = token.tag
                    self._hidden_depth = 1

    def _extract_text(self, start: int, end: int) -> Iterator[Segment]:
        for match in REFERENCE_OR_WHITESPACE.finditer(self.source, start, end):
            yield Segment(start, match.start(), self.source[start : match.start()])
            if match[0].startswith("&"):
                yield Segment(*match.span(), unescape(match[0]))
            else:
                yield Segment(*match.span(), SOFT_BREAK if "\n" in match[0] else " ")
            start = match.end()
        yield Segment(start, end, self.source[start:end])


def find_tags(text: str) -> list[HtmlToken]:
    """Return the HTML tags and comments in plain `text`. A whole script or style element counts as one comment.

    An unknown name, as in "<Ana>", or an attribute without a value, as in "a <b o c> d", is taken for prose.
    """
    tags: list[HtmlToken] = []
    for token in tokenize_html(text) if "<" in text else ():
        if token.kind == "end" and token.tag in ("script", "style") and tags and tags[-1].tag == token.tag:
            tags[-1] = HtmlToken(tags[-1].start, token.end, "comment")
        elif token.kind == "comment":
            if text[token.start : token.start + 9].lower().startswith(("<!--", "<!doctype", "<?xml")):
                tags.append(token)
        elif token.tag in ("script", "style") or (
            (token.tag in BLOCK_TAGS or token.tag in INLINE_TAGS) and not token.has_bare_attribute
        ):
            tags.append(token)
    return tags


def find_markup(text: str) -> list[Segment]:
    """Return, in order, the HTML tags and character references in plain `text`, each with the text that replaces it."""
    segments = []
    position = 0
    for tag in [*find_tags(text), None]:
        for match in TERMINATED_REFERENCE.finditer(text, position, tag.start if tag else len(text)):
            # An unknown name stays, though it may start with a legacy one, as "&nota;" does with "&not".
            if len(decoded := unescape(match[0])) <= 2:
                segments.append(Segment(*match.span(), decoded))
        if tag:
            segments.append(Segment(tag.start, tag.end, " " if tag.tag in BLOCK_TAGS or tag.tag == "br" else ""))
            position = tag.end
    return segments
