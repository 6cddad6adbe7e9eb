"""The Python API: `load` a language, and call the result on text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import tee
from typing import TYPE_CHECKING, Any, TextIO

from mln_srl.document import DROPPED_SUBJECT, Extra, Sentence
from mln_srl.errors import UserError
from mln_srl.formats import html
from mln_srl.formats.events import COLUMNS, build_event_records
from mln_srl.formats.paragraphs import Paragraph, split_paragraphs
from mln_srl.formats.sources import READ_CHUNK_SIZE
from mln_srl.pipeline.config import FilePath, LabellerConfig, create_config
from mln_srl.pipeline.labeller import Labeller
from mln_srl.runtime.batching import BATCH_CHARACTERS, iter_batches

if TYPE_CHECKING:
    import networkx


class Labelled(list[Sentence]):
    """The sentences of one text. A notebook renders them as HTML."""

    def _repr_html_(self) -> str:
        return html.render_notebook(self)

    def events(self) -> list[dict[str, Any]]:
        """Return the rows of `--format events` as dictionaries, which `pandas.DataFrame` takes."""
        return [record for sentence in self for record in build_event_records(sentence)]

    def graph(self) -> "networkx.MultiDiGraph[tuple[int, int]]":
        """Return a graph with a node for each predicate and head, keyed by its offsets, and an edge for each role.

        The node of a dropped subject is the empty span before its verb.
        """
        import networkx

        graph: networkx.MultiDiGraph[tuple[int, int]] = networkx.MultiDiGraph()
        for frame in (frame for sentence in self for frame in sentence.frames):
            node = frame.predicate.start, frame.predicate.end
            graph.add_node(node, text=frame.predicate.text, lemma=frame.lemma, frame=frame.name)
            graph.add_node(node, negated=frame.negated, modality=frame.modality, tense=frame.tense)
            for link in frame.list_phrases():
                attributes = {"extra": link.kind} if isinstance(link, Extra) else {"confidence": link.confidence}
                head = link.head or link.span
                text = link.span.text
                if isinstance(link, Extra) and link.kind == DROPPED_SUBJECT:
                    text = link.describe_agreement()
                    head = replace(link.span, text=text)
                graph.add_node((head.start, head.end), text=head.text)
                graph.add_edge(node, (head.start, head.end), role=link.role, text=text, **attributes)
        return graph


class RoleLabeller:
    """A loaded labeller, as `load` returns it."""

    def __init__(self, config: LabellerConfig) -> None:
        self._labeller = Labeller(config)
        self._labeller.load()

    def __call__(self, text: str) -> Labelled:
        """Return the labelled sentences of `text`."""
        return next(self.pipe([text]))

    def pipe(self, texts: Iterable[str]) -> Iterator[Labelled]:
        """Yield the result for each of `texts`, faster than a call for each. Raises `TypeError` for a single string."""
        if isinstance(texts, str):
            raise TypeError("texts must be an iterable of strings; call the labeller itself on one string")
        for batch in iter_batches(texts, BATCH_CHARACTERS, lambda text: len(text) + 1):
            yield from self._label_documents([list(split_paragraphs([text], "<text>")) for text in batch])

    def events(self, records: Iterable[str | Mapping[str, Any]], field: str = "text") -> Iterator[dict[str, Any]]:
        """Yield the rows of `--format events` for `records`, as dictionaries that `pandas.DataFrame` takes.

        A record is a text, or a mapping with its text under `field` and other fields to pass through. Its `source` is
        its index. A missing value, such as NaN, has no events. Raises `UserError` if a mapping lacks `field`, and
        `TypeError` for a single text or a data frame.
        """
        if isinstance(records, str | Mapping) or hasattr(records, "columns"):
            raise TypeError("records must be an iterable of strings or mappings, such as data_frame.to_dict('records')")
        mappings, copies = tee({field: record} if isinstance(record, str) else record for record in records)
        texts = (_get_text(record, field, index) for index, record in enumerate(copies))
        for index, (record, sentences) in enumerate(zip(mappings, self.pipe(texts), strict=True)):
            items = record.items() if isinstance(record, Mapping) else ()
            fields = {f"input_{name}" if name in COLUMNS else name: value for name, value in items if name != field}
            for sentence in sentences:
                yield from (event | fields for event in build_event_records(replace(sentence, source=str(index))))

    def stream(self, file: TextIO) -> Iterator[Sentence]:
        """Yield the labelled sentences of the open text `file`, which may be of any size."""
        chunks = iter(lambda: file.read(READ_CHUNK_SIZE), "")
        return self._labeller.label(split_paragraphs(chunks, str(getattr(file, "name", "<text>"))))

    def _label_documents(self, documents: Sequence[Sequence[Paragraph]]) -> Iterator[Labelled]:
        batches = iter_batches((paragraph for document in documents for paragraph in document), BATCH_CHARACTERS)
        results = (sentences for batch in batches for sentences in self._labeller.label_each(batch))
        for document in documents:
            yield Labelled([sentence for _ in document for sentence in next(results)])


def _get_text(record: object, field: str, index: int) -> str:
    if not isinstance(record, Mapping):
        return ""
    if field not in record:
        raise UserError(f"The record at index {index} has no field {field!r}. Its fields are: {list(record)}.")
    return text if isinstance(text := record[field], str) else ""


def load(
    language: str,
    *,
    model: FilePath | None = None,
    rules: FilePath | Sequence[FilePath] = (),
    shipped_rules: bool = True,
    rules_dir: FilePath | None = None,
    grammar: FilePath | None = None,
    lexicons: FilePath | Sequence[FilePath] = (),
    precision: float | None = None,
    parser: str | None = None,
    preset: str | None = None,
    scheme: str | None = None,
) -> RoleLabeller:
    """Return a labeller for the `language` with this code, such as "es".

    `model` is a model directory. `rules` are files of corrections, added to the shipped ones unless `shipped_rules` is
    false. `rules_dir` is a directory from `mlnsrl rules init`. `grammar` is a phrase grammar, and `lexicons` set
    lemmas and frames. `precision` is the percentage of correct roles to aim for. `parser` is a spaCy pipeline's name or
    directory. `preset` is "accurate", the default, or "fast". `scheme` is "ancora" or, for Italian, its default
    "framenet". Raises `UserError` if a parameter, or a file that one names, is invalid.
    """
    config = create_config(
        language,
        model=model,
        rules=rules,
        shipped_rules=shipped_rules,
        rules_dir=rules_dir,
        grammar=grammar,
        lexicons=lexicons,
        precision=precision,
        parser=parser,
        preset=preset,
        scheme=scheme,
    )
    return RoleLabeller(config)
