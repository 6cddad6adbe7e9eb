"""SubRip (SRT) and WebVTT subtitles as input."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mln_srl.errors import UserError
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.markup import BLOCK_BREAK, SOFT_BREAK, HtmlExtractor, Segment

# Automatic captions have no punctuation, so these limits are all that ends their sentences.
MAX_PAUSE_SECONDS = 2.0
MAX_CUES_PER_SENTENCE = 8
TIMING_ARROW = re.compile(r"\d *-[ -] *> *\d")
LINE = re.compile(r"[^\r\n]+")
# WebVTT's inline timestamps and SubRip's {\an8} overrides are not HTML tags.
CUE_CODE = re.compile(r"<\d[\d:.]{4,15}>|\{\\[^{}]*\}")
SENTENCE_END = re.compile(r"(?:(?<!\.\.)\.|[!?\]])[\"”»)]*\s*\Z")
INVALID_CUE = "{}:{}: this block is not a valid cue, and is not labelled."
SPEAKER_CHANGE = re.compile(r"\s*[-–—]")


class _Cue(NamedTuple):
    start_seconds: float
    end_seconds: float
    lines: Sequence[str]


def extract_srt(source: str, name: str, on_error: ErrorHandler) -> Iterator[Segment]:
    """Yield the text of the cues of `source`, and pass each invalid block to `on_error`.

    Raises `UserError`, with the file's `name`, if it has no SubRip cue.
    """
    import srt

    remainder = re.sub(r"\r(?!\n)", "\n", source).rstrip()
    line_number = 1
    cues = []
    while remainder:
        try:
            for cue in srt.parse(remainder):
                cues.append(_Cue(cue.start.total_seconds(), cue.end.total_seconds(), LINE.findall(cue.content)))
            break
        except srt.SRTParseError as error:
            block_start = error.actual_start - len(error.unmatched_content.lstrip())
            block_line_number = line_number + remainder.count("\n", 0, block_start)
            line_number += remainder.count("\n", 0, error.actual_start)
            remainder = remainder[error.actual_start :]
            if not cues and not remainder:
                raise UserError(f"{name}:1: expected a SubRip cue. For plain text, give --input text.") from None
            on_error(INVALID_CUE.format(name, block_line_number))
        except (srt.TimestampParseError, OverflowError, ValueError) as error:
            raise UserError(f"{name}: cue {len(cues) + 1} has an invalid time: {error}.") from None
    return _extract_cues(cues, source, name, on_error)


def extract_vtt(source: str, name: str, on_error: ErrorHandler) -> Iterator[Segment]:
    """Yield the text of the cues of `source`, and pass each invalid block to `on_error`.

    Raises `UserError`, with the file's `name`, if it is not WebVTT.
    """
    import webvtt

    try:
        captions = webvtt.from_string(source)
    except webvtt.WebVTTError as error:
        raise UserError(f"{name}:1: this is not WebVTT, which starts with the line WEBVTT: {error}.") from None
    for issue in captions.parse_issues:
        on_error(INVALID_CUE.format(name, issue.line))
    cues = [_Cue(cue.start_in_seconds, cue.end_in_seconds, cue.lines) for cue in captions.captions]
    return _extract_cues(cues, source, name, on_error)


def _extract_cues(cues: Iterable[_Cue], source: str, name: str, on_error: ErrorHandler) -> Iterator[Segment]:
    """Join consecutive cues while they continue one sentence."""
    # The parsers give no positions, so each line of a cue is looked up after the cue's timing line.
    source_lines = LINE.finditer(source)
    previous_text = ""
    previous_end_seconds = 0.0
    cue_count = 0
    for cue in cues:
        next((line for line in source_lines if TIMING_ARROW.search(line[0])), None)
        cue_count += 1
        is_separate = cue.start_seconds - previous_end_seconds > MAX_PAUSE_SECONDS or cue_count > MAX_CUES_PER_SENTENCE
        for index, cue_line in enumerate(filter(str.strip, cue.lines)):
            line = next(line for line in source_lines if line[0].strip() == cue_line.strip())
            if "-->" in cue_line and ":" in cue_line:
                # The SubRip parser takes a block with an invalid timing line for text of the previous cue.
                on_error(INVALID_CUE.format(name, source.count("\n", 0, line.start()) + 1))
                break
            segments = list(_extract_line(source, *line.span()))
            text = "".join(segment.text for segment in segments)
            starts_sentence = index == 0 and (is_separate or not _continues_sentence(previous_text, text))
            if starts_sentence or SPEAKER_CHANGE.match(text) or cue_line.startswith("<v "):
                yield Segment(line.start(), line.start(), BLOCK_BREAK)
                cue_count = 1
            yield from segments
            yield Segment(line.end(), line.end(), SOFT_BREAK)
            previous_text = text
        previous_end_seconds = cue.end_seconds


def _continues_sentence(previous_text: str, text: str) -> bool:
    if previous_text.rstrip().endswith(("...", "…")):
        return text.lstrip(" .…")[:1].islower()
    return not SENTENCE_END.search(previous_text[-12:])


def _extract_line(source: str, start: int, end: int) -> Iterator[Segment]:
    html = HtmlExtractor(source)
    for code in CUE_CODE.finditer(source, start, end):
        yield from html.extract_range(start, code.start())
        start = code.end()
    yield from html.extract_range(start, end)
