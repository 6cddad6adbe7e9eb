"""Markdown as input: CommonMark, with GitHub's tables, footnotes and front matter."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.markup import BLOCK_BREAK, SOFT_BREAK, HtmlExtractor, Segment

INLINE_ELEMENTS = {"Emphasis", "Strong", "Strikethrough", "Link", "Image"}
# An HTML block is extracted as a whole instead of from its events.
HIDDEN_ELEMENTS = {"CodeBlock", "MetadataBlock", "Image", "HtmlBlock"}
LINE_BREAKS = {"SoftBreak": SOFT_BREAK, "HardBreak": "\n"}
UTF8_CONTINUATION = re.compile(rb"[\x80-\xbf]")


def extract_markdown(source: str, _name: str, _on_error: ErrorHandler) -> Iterator[Segment]:
    """Yield the prose of the Markdown document `source`. Every text is valid Markdown, so no error is reported."""
    # pulldown-cmark does not end every block at a lone CR.
    source = re.sub(r"\r(?!\n)", "\n", source)
    html = HtmlExtractor(source)
    hidden_depth = 0
    for kind, value, start, end in _iter_events(source):
        if kind in ("Start", "End"):
            element = _split_variant(value)[0]
            if element in HIDDEN_ELEMENTS:
                hidden_depth += 1 if kind == "Start" else -1
            if element not in INLINE_ELEMENTS:
                yield Segment(start, start, BLOCK_BREAK)
            if element == "HtmlBlock" and kind == "Start":
                yield from html.extract_range(start, end)
            elif element == "Paragraph":
                # Prose that mentions <script> or <pre> does not hide the paragraphs after it.
                html = HtmlExtractor(source)
        elif hidden_depth:
            continue
        elif kind == "InlineHtml":
            yield from html.extract_range(start, end)
        elif html.is_hidden:
            continue
        elif kind == "Text":
            yield Segment(start, end, value)
        elif kind == "Code":
            # The event's range includes the backticks.
            code_start = source.find(value, start, end)
            yield Segment(code_start, code_start + len(value), value) if code_start >= 0 else Segment(start, end, value)
        elif kind in LINE_BREAKS:
            yield Segment(start, end, LINE_BREAKS[kind])


def _iter_events(source: str) -> Iterator[tuple[str, Any, int, int]]:
    """Yield the kind and value of each event, with its range converted from UTF-8 bytes to code points."""
    from pyromark import Options, events_with_range

    options = (
        Options.ENABLE_TABLES
        | Options.ENABLE_FOOTNOTES
        | Options.ENABLE_STRIKETHROUGH
        | Options.ENABLE_TASKLISTS
        | Options.ENABLE_GFM
        | Options.ENABLE_HEADING_ATTRIBUTES
        | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
    )
    continuation_offsets = array("q", (match.start() for match in UTF8_CONTINUATION.finditer(source.encode())))

    def convert_offset(byte_offset: int) -> int:
        return byte_offset - bisect_left(continuation_offsets, byte_offset)

    for event, byte_range in events_with_range(source, options=options):
        yield *_split_variant(event), convert_offset(byte_range["start"]), convert_offset(byte_range["end"])


def _split_variant(variant: Any) -> tuple[str, Any]:
    """pyromark gives a variant as its name, or as a dict from its name to its value."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))
