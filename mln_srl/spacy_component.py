"""The spaCy component `mlnsrl`. spaCy imports this for every pipeline, so the labeller is imported only on use."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, SpanGroup

from mln_srl.errors import UserError

if TYPE_CHECKING:
    from mln_srl.pipeline.labeller import Labeller
    from mln_srl.syntax.parse import Parse

SPANS_KEY = "roles"


def get_frames(doc: Doc) -> list[dict[str, Any]]:
    """Return the frames that the component found in `doc`, as in jsonl output."""
    # They are stored in the span group because it survives DocBin, which drops user data by default.
    return doc.spans[SPANS_KEY].attrs.get("frames", []) if SPANS_KEY in doc.spans else []


# This runs in every program that uses spaCy, so it may take only a name of mlnsrl's own.
Doc.set_extension("mlnsrl_frames", getter=get_frames, force=True)


def load_pipeline(language: str, **config: Any) -> Language:
    """Return the spaCy pipeline of `language`, downloaded if necessary, with the component added with `config`.

    Raises `UserError` if the language is unknown or the download fails.
    """
    from mln_srl.resources.language import load_language
    from mln_srl.syntax.download import find_parser_directory

    nlp = spacy.load(find_parser_directory(load_language(language)))
    nlp.add_pipe("mlnsrl", config=config)
    return nlp


@Language.factory(
    "mlnsrl",
    default_config={
        "model": None,
        "rules": [],
        "shipped_rules": True,
        "precision": None,
        "preset": None,
        "scheme": None,
    },
    assigns=["doc.spans", "doc._.frames", "doc._.mlnsrl_frames"],
)
class RoleComponent:
    """Labels the parse that `nlp` has made, or parses a doc that has none.

    The parameters after `name` are those of `mln_srl.load`.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: str | None,
        rules: list[str],
        shipped_rules: bool,
        precision: float | None,
        preset: str | None,
        scheme: str | None,
    ) -> None:
        from mln_srl.pipeline.config import create_config

        self.config = create_config(
            str(nlp.lang),
            model=model,
            rules=rules,
            shipped_rules=shipped_rules,
            precision=precision,
            preset=preset,
            scheme=scheme,
        )
        if not Doc.has_extension("frames"):
            Doc.set_extension("frames", getter=get_frames)
        elif get_frames not in Doc.get_extension("frames"):
            warnings.warn("Another library has registered doc._.frames. Use doc._.mlnsrl_frames.", stacklevel=2)

    @cached_property
    def labeller(self) -> "Labeller":
        """Built on first use, and so once in each process."""
        from mln_srl.pipeline.labeller import Labeller

        return Labeller(self.config)

    def __getstate__(self) -> dict[str, Any]:
        return {"config": self.config}

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Yield `docs` with their roles. Raises `UserError` if one has a parse without tags.

        `batch_size` is ignored: batches have a fixed number of characters, which bounds their memory.
        """
        from mln_srl.runtime.batching import BATCH_CHARACTERS, iter_batches
        from mln_srl.syntax.spacy_docs import annotate_docs, convert_external_docs

        for batch in iter_batches(docs, BATCH_CHARACTERS, lambda doc: len(doc.text) + 1):
            parsed = [doc for doc in batch if len(doc) and doc.has_annotation("DEP")]
            unparsed = [doc for doc in batch if len(doc) and not doc.has_annotation("DEP")]
            if not all(doc.has_annotation("POS") for doc in parsed):
                raise UserError("mlnsrl needs a parse with tags. Add it after a pipeline's parser and morphologizer.")
            for doc in batch:
                doc.spans[SPANS_KEY] = SpanGroup(doc, name=SPANS_KEY, attrs={"frames": []})
            if parsed:
                self._add_roles(parsed, convert_external_docs(parsed, self.labeller.verb_lexicon))
            if unparsed:
                self._add_roles(unparsed, annotate_docs(unparsed, self.labeller.parser))
            yield from batch

    def _add_roles(self, docs: Sequence[Doc], parse: "Parse | None") -> None:
        from mln_srl.formats.jsonl import serialize_frame

        for sentence in self.labeller.label_parsed(parse) if parse else []:
            doc = docs[int(sentence.source)]
            group = doc.spans[SPANS_KEY]
            group.attrs["frames"] += [serialize_frame(sentence, frame) for frame in sentence.frames]
            for argument in (argument for frame in sentence.frames for argument in frame.arguments):
                span = argument.span
                group.append(doc.char_span(span.start, span.end, argument.role, alignment_mode="expand"))
