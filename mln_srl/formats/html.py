"""HTML: the displayed text of a page as input, and sentences with their roles marked as output."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mln_srl.document import ASSERTED, LEARNED, Argument, Extra, Frame, Sentence
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.markup import HtmlExtractor, Segment, tokenize_html
from mln_srl.formats.table import get_role_hue
from mln_srl.formats.writer import Writer, WriterContext

if TYPE_CHECKING:
    from jinja2 import Environment

PAGES = Path(__file__).parent / "pages"
# A longer gloss, as FrameNet's are, is shown only on hovering.
MAX_INLINE_ROLE_GLOSS = 16


def extract_html(source: str, name: str, on_error: ErrorHandler) -> Iterator[Segment]:
    """Yield the prose of the page `source`, and pass an unclosed tag or comment in the file `name` to `on_error`."""
    tokens = tokenize_html(source)
    if tokens and tokens[-1].kind == "unclosed":
        line_number = source.count("\n", 0, tokens.pop().start) + 1
        on_error(f"{name}:{line_number}: a tag, comment or script is not closed, so the rest is not labelled.")
    return HtmlExtractor(source).extract_tokens(tokens)


class _Part(NamedTuple):
    """A predicate or a labelled phrase. pages/sentence.html unpacks the fields in order."""

    phrase: str
    is_target: bool
    label: str = ""
    hue: int = 0
    kind: str = ""
    note: str = ""
    head_start: int | None = None


class _Row(NamedTuple):
    lemma: str
    negated: bool
    # Empty if the event is asserted.
    modality: str
    description: str
    gloss: str
    predicate_start: int
    parts: list[_Part]


def create_writer(context: WriterContext) -> Writer:
    """Return a writer of one self-contained page."""
    page = _load_macros("document.html")
    header = page.header(context.language.code, read_styles("base", "roles"))
    return Writer(render_sentence, str(header), str(page.footer()))


def read_styles(*names: str) -> str:
    """Return the concatenated style sheets `names` from `PAGES`."""
    return "".join((PAGES / f"{name}.css").read_text(encoding="utf-8") for name in names)


@cache
def get_environment() -> "Environment":
    """Return the jinja2 environment of the templates in `PAGES`, which escapes every value."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    return Environment(loader=FileSystemLoader(PAGES), autoescape=True, undefined=StrictUndefined, trim_blocks=True)


@cache
def _load_macros(template: str) -> Any:
    return get_environment().get_template(template).module


def render_notebook(sentences: Iterable[Sentence]) -> str:
    """Return `sentences` as an HTML fragment with its own styles."""
    body = "".join(map(render_sentence, sentences))
    return str(_load_macros("document.html").notebook(read_styles("roles"), body))


def render_sentence(sentence: Sentence) -> str:
    """Return `sentence` as an HTML fragment, with each role and frame followed by its gloss, if it has one."""
    rows = [_build_row(sentence, frame) for frame in sentence.frames]
    return str(_load_macros("sentence.html").render(sentence.source, sentence.get_plain_text(sentence.span), rows))


def _build_row(sentence: Sentence, frame: Frame) -> _Row:
    phrases = frame.list_phrases()
    marks = [*((phrase.span, phrase) for phrase in phrases), (frame.predicate, None)]
    parts = []
    for span, phrase in sorted(marks, key=lambda mark: mark[0].start):
        # In FrameNet a predicate may be its own argument, and is then shown as that.
        if phrase or all(other.span != span for other in phrases):
            label = _describe_phrase(phrase) if phrase else ()
            text = sentence.describe_phrase(phrase) if phrase else sentence.get_plain_text(span)
            parts.append(_Part(text, span == frame.predicate, *label))
    detail = frame.gloss if frame.confidence is None else f"{frame.confidence:.2f}"
    description = " ".join(filter(None, [frame.name, detail]))
    modality = "" if frame.modality == ASSERTED else frame.modality or ""
    return _Row(frame.lemma, frame.negated, modality, description, frame.gloss, frame.predicate.start, parts)


def _describe_phrase(phrase: Argument | Extra) -> tuple[str, int, str, str, int | None]:
    """Return the fields of `_Part` from `label` on."""
    role = phrase.role or ""
    is_inline = len(phrase.gloss) <= MAX_INLINE_ROLE_GLOSS
    label = f"{role} {phrase.gloss}".strip() if is_inline else role
    suffix = "" if is_inline else f"; {phrase.gloss}"
    if isinstance(phrase, Extra):
        return label or phrase.kind, get_role_hue(role), "extra", phrase.kind + suffix, None
    kind = "" if phrase.decided_by in (LEARNED, "") else "ruled"
    note = f"{phrase.confidence:.2f}, {phrase.decided_by}{suffix}"
    return label, get_role_hue(role), kind, note, (phrase.head or phrase.span).start
