"""Runs a spaCy pipeline over a batch of paragraphs."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mln_srl.errors import UserError
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.resources.language import Language
from mln_srl.runtime.batching import iter_batches
from mln_srl.syntax.download import PIPELINE_NAME, find_parser_directory
from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.normalization import normalize_text
from mln_srl.syntax.parse import Parse
from mln_srl.syntax.reparsing import SecondParse, find_mistagged_verbs, merge_second_parses
from mln_srl.syntax.spacy_docs import convert_docs, convert_external_docs

if TYPE_CHECKING:
    from spacy.language import Language as SpacyPipeline
    from spacy.tokens import Doc, Span

# The token encoder is fastest while its matrices stay in cache, and the dependency parser on large batches.
ENCODER_BATCH_TOKENS = 1_500
PARSER_BATCH_DOCUMENTS = 256
# spaCy interns every word that it reads. After this many new strings, the pipeline is reloaded.
MAX_NEW_STRINGS = 250_000


class SpacyParser:
    """A `Parser` on the language's spaCy pipeline, or on `pipeline`, the name or directory of another."""

    def __init__(self, language: Language, verb_lexicon: VerbLexicon, pipeline: str | None = None) -> None:
        self.language = language
        self.verb_lexicon = verb_lexicon
        self.path = find_parser_directory(language, pipeline).resolve()
        self._is_default_pipeline = not pipeline and language.parser_version is not None
        self._nlp: SpacyPipeline | None = None
        self._max_string_count = 0
        try:
            self.name = PIPELINE_NAME.format_map(json.loads((self.path / "meta.json").read_bytes()))
        except (OSError, ValueError, KeyError) as error:
            raise self._create_load_error(error) from None

    @property
    def nlp(self) -> "SpacyPipeline":
        """The loaded pipeline."""
        if self._nlp is None:
            self._nlp = self._load_pipeline()
            self._max_string_count = len(self._nlp.vocab.strings) + MAX_NEW_STRINGS
        return self._nlp

    def load(self) -> None:
        """Load the pipeline. Raises `UserError` if it is corrupt or has no dependency parser."""
        _ = self.nlp

    def describe_version(self) -> list[object]:
        """Return the pipeline's configuration files, and the name and size of its other files."""
        # The weights are too large to digest. meta.json holds the pipeline's scores, which any training changes.
        files = sorted(path for path in self.path.rglob("*") if path.is_file())
        return [
            path if path.name in ("meta.json", "config.cfg") else (path.name, path.stat().st_size) for path in files
        ]

    def was_trained_on(self, text: str) -> bool:
        return False

    def parse(self, paragraphs: Sequence[Paragraph]) -> Parse:
        """Return the parse of `paragraphs`."""
        if len(self.nlp.vocab.strings) > self._max_string_count:
            self._nlp = None
        return self.parse_with_noise(paragraphs, [0.0], 0)[0]

    def parse_with_noise(
        self, paragraphs: Sequence[Paragraph], noise_levels: Sequence[float], seed: int
    ) -> list[Parse]:
        """Return a parse of `paragraphs` for each of `noise_levels`, the deviation added to the token vectors."""
        texts = [normalize_text(paragraph.text, paragraph.start, self.language) for paragraph in paragraphs]
        encoded_docs = self._encode_docs([self.nlp.make_doc(text) for text, _, _ in texts])
        random = np.random.default_rng(seed)
        parses = []
        for noise in noise_levels:
            docs = encoded_docs if len(noise_levels) == 1 else [doc.copy() for doc in encoded_docs]
            if noise:
                for doc in docs:
                    doc.tensor = doc.tensor + noise * random.standard_normal(doc.tensor.shape, np.float32)
            parse = convert_docs(self._annotate_docs(docs), paragraphs, texts, self.verb_lexicon)
            parses.append(self._reparse_mistagged_verbs(parse, docs) if parse.form else parse)
        return parses

    def _load_pipeline(self) -> "SpacyPipeline":
        import spacy
        from thinc.api import NumpyOps

        excluded = ["ner", "senter"]
        if self._is_default_pipeline:
            # These only mark white space and copy tags.
            excluded += ["attribute_ruler", "tagger"]
            # The strings of the vectors take half the loading time, and only a trainable lemmatizer needs them.
            if not (self.path / "lemmatizer" / "trees").exists():
                excluded.append("strings")
        try:
            nlp = spacy.load(self.path, exclude=excluded)
        except (OSError, ValueError) as error:
            raise self._create_load_error(error) from None
        if not any("token.dep" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
            raise UserError(f"The spaCy pipeline {self.path} has no dependency parser.")
        for abbreviation, word in self.language.user_abbreviations.items():
            for form in {abbreviation, abbreviation.capitalize(), abbreviation.upper()}:
                nlp.tokenizer.add_special_case(form, [{"ORTH": form, "NORM": word.lower()}])  # type: ignore[union-attr]
        # numpy's BLAS multiplies these matrices twice as fast as thinc's BLIS.
        for _, component in nlp.pipeline:
            for node in model.walk() if (model := getattr(component, "model", None)) else ():
                if node.ops.name == "numpy":
                    node.ops = NumpyOps(use_blis=False)
        return nlp

    def _create_load_error(self, cause: Exception) -> UserError:
        advice = "Delete it and run again." if self._is_default_pipeline else "Name a complete spaCy pipeline."
        return UserError(f"The parser {self.path} does not load ({cause}). {advice}")

    def _encode_docs(self, docs: list["Doc"]) -> list["Doc"]:
        encoder = self.nlp.pipeline[0][1]
        batches = iter_batches(docs, ENCODER_BATCH_TOKENS, len)
        return [doc for batch in batches for doc in _apply_component(encoder, batch)]

    def _annotate_docs(self, docs: list["Doc"]) -> list["Doc"]:
        for _, component in self.nlp.pipeline[1:]:
            docs = _apply_component(component, docs)
        return docs

    def _reparse_mistagged_verbs(self, parse: Parse, docs: Sequence["Doc"]) -> Parse:
        verbs_by_sentence: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for token, verb_form in find_mistagged_verbs(parse, self.language, self.verb_lexicon):
            verbs_by_sentence[int(parse.sentence[token])][token] = verb_form
        offsets = np.cumsum([0, *map(len, docs)])
        substituted_docs = []
        for sentence, verb_forms in verbs_by_sentence.items():
            start, end = parse.get_token_range(sentence)
            doc_index = int(np.searchsorted(offsets, start, "right")) - 1
            tokens = docs[doc_index][start - offsets[doc_index] : end - offsets[doc_index]]
            substituted_docs.append(self._substitute_verbs(tokens, start, verb_forms))
        reparsed_docs = self._annotate_docs(self._encode_docs(substituted_docs))
        second_parses = []
        for (sentence, verb_forms), doc in zip(verbs_by_sentence.items(), reparsed_docs, strict=True):
            if second_parse := convert_external_docs([doc], self.verb_lexicon):
                second_parses.append(SecondParse(int(parse.bounds[sentence]), verb_forms, second_parse))
        return merge_second_parses(parse, second_parses, self.verb_lexicon)

    def _substitute_verbs(self, tokens: "Span", start: int, verb_forms: Mapping[int, str]) -> "Doc":
        from spacy.tokens import Doc

        stand_ins = {str(verb_form): verb for verb_form, verb in self.language.stand_ins.items()}
        words = [stand_ins.get(verb_forms.get(index, ""), token.text) for index, token in enumerate(tokens, start)]
        words[0] = words[0][0].upper() + words[0][1:]
        spaces = [bool(token.whitespace_) for token in tokens]
        sentence_starts = [index == 0 for index in range(len(words))]
        return Doc(self.nlp.vocab, words, spaces, sent_starts=sentence_starts)  # type: ignore[arg-type]


def _apply_component(component: Any, docs: list["Doc"]) -> list["Doc"]:
    if hasattr(component, "pipe"):
        return list(component.pipe(docs, batch_size=PARSER_BATCH_DOCUMENTS))
    return list(map(component, docs))
