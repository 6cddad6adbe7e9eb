"""A sentence as a small table for a terminal: each predicate, with a line for each of its arguments."""

import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mln_srl.document import ASSERTED, LEARNED, Argument, Extra, Frame, Sentence
from mln_srl.formats.writer import OutputOptions, Writer, WriterContext

if TYPE_CHECKING:
    from mln_srl.resources.language import Language

BOLD = "1"
DIM = "2"
BOLD_RED = "1;31"
# Indexed by hue: green, blue, magenta, yellow, cyan, red.
COLOURS = ["32", "34", "35", "33", "36", "31"]
SLOT_HUES = {"arg0": 0, "arg1": 1, "arg2": 2, "arg3": 2, "arg4": 2, "argM": 3, "argL": 4, "Time": 3, "Place": 3}
OTHER_HUES = (0, 1, 2, 4, 5)
MIN_TEXT_WIDTH = 20
# In a narrow terminal, glosses are shortened to leave this for the indent, the confidence and the phrase.
RESERVED_WIDTH = 45
# A terminal would interpret these instead of showing them.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def create_writer(context: WriterContext) -> Writer:
    """Return a writer of one table for each sentence."""
    return Writer(TableWriter(context.language, context.options))


class TableWriter:
    """Formats a sentence of `language` as `options` say."""

    def __init__(self, language: "Language", options: OutputOptions) -> None:
        self.colour = options.colour
        self.width = options.width
        # Many nouns are predicates, and those without arguments would fill the table.
        self.omits_bare_nouns = not options.all_frames
        self.min_role_width = max(map(len, language.roles), default=0)
        self.min_gloss_width = max(map(len, language.roles.values()), default=0)

    def __call__(self, sentence: Sentence) -> str:
        get_text = sentence.get_plain_text
        lines = [self._apply_style(line, BOLD) for line in self._wrap_text(get_text(sentence.span), 0)]
        frames = [
            frame
            for frame in sentence.frames
            if not (self.omits_bare_nouns and _is_bare_noun(frame)) or frame.is_forced
        ]
        widths = self._measure_columns(frames)
        for frame in frames:
            predicate = self._apply_style(sanitize_for_terminal(get_text(frame.predicate)), BOLD_RED)
            lines.append(f"  {predicate}  {self._apply_style(self._describe_frame(frame), DIM)}")
            for argument in frame.arguments:
                note = "" if argument.decided_by == LEARNED else f"by {argument.decided_by}"
                lines.append(
                    self._format_role(argument, widths, f"{argument.confidence:.2f}", get_text(argument.span), note)
                )
            for extra in frame.extras:
                lines.append(
                    self._format_role(extra, widths, "   +", f"{sentence.describe_phrase(extra)} ({extra.kind})")
                )
        if not frames:
            reason = "only noun frames without arguments" if sentence.frames else "no predicate"
            lines.append(self._apply_style(f"  {reason}", DIM))
        return "\n".join(lines) + "\n\n"

    def _measure_columns(self, frames: Sequence[Frame]) -> tuple[int, int]:
        """Return the widths of the role and of the gloss."""
        phrases: list[Argument | Extra] = [argument for frame in frames for argument in frame.arguments]
        phrases += [extra for frame in frames for extra in frame.extras]
        role_width = max([self.min_role_width, *(len(phrase.role or "") for phrase in phrases)])
        gloss_width = max([0, *(len(phrase.gloss) for phrase in phrases)])
        if self.width is not None:
            gloss_width = min(gloss_width, max(self.width - role_width - RESERVED_WIDTH, MIN_TEXT_WIDTH))
        return role_width, max(gloss_width, self.min_gloss_width)

    def _describe_frame(self, frame: Frame) -> str:
        description = ", ".join(filter(None, [frame.lemma, frame.name]))
        if frame.confidence is not None:
            description += f" {frame.confidence:.2f}"
        if frame.gloss:
            description += f" ({frame.gloss})"
        if frame.negated:
            description += ", negated"
        if frame.modality not in (None, ASSERTED):
            description += f", {frame.modality}"
        return sanitize_for_terminal(description)

    def _format_role(
        self, item: Argument | Extra, widths: tuple[int, int], confidence: str, phrase: str, note: str = ""
    ) -> str:
        role = item.role or ""
        role_width, gloss_width = widths
        gloss = item.gloss if len(item.gloss) <= gloss_width else item.gloss[: gloss_width - 1] + "…"
        names = f"    {sanitize_for_terminal(role):<{role_width}}  {gloss:<{gloss_width}}"
        indent = len(names) + len(confidence) + 4
        lines = self._wrap_text(phrase, indent)
        if note:
            lines.append(self._apply_style(sanitize_for_terminal(note), DIM))
        prefix = f"{self._apply_style(names, COLOURS[get_role_hue(role)])}  {self._apply_style(confidence, DIM)}  "
        return prefix + ("\n" + " " * indent).join(lines)

    def _wrap_text(self, text: str, indent: int) -> list[str]:
        text = sanitize_for_terminal(text)
        if self.width is None or indent + len(text) <= self.width:
            return [text]
        return textwrap.wrap(text, max(self.width - indent, MIN_TEXT_WIDTH))

    def _apply_style(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour else text


def _is_bare_noun(frame: Frame) -> bool:
    return frame.pos in ("NOUN", "PROPN") and not frame.arguments


def get_role_hue(role: str) -> int:
    """Return the index of the colour of `role`, which is the same in a table and on a page."""
    return SLOT_HUES.get(role.partition("-")[0], OTHER_HUES[sum(map(ord, role)) % len(OTHER_HUES)])


def sanitize_for_terminal(text: str) -> str:
    """Return `text` on one line, with its control characters replaced."""
    return CONTROL_CHARACTERS.sub("\ufffd", " ".join(text.split()))
