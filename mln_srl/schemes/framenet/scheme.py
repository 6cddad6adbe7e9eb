"""Facts from English FrameNet: the frames of each word, the elements of each frame, and their fit to a sentence."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mln_srl.errors import UserError
from mln_srl.facts.encoder_evidence import MAX_EVIDENCE
from mln_srl.facts.subcategorization import Subcategorization
from mln_srl.logic.grounding.facts import OPTIONS, Facts, Table
from mln_srl.resources.language import NONE, FrameElement
from mln_srl.rules.loader import RuleLoader
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.schemes.framenet.encoder_facts import (
    FrameScores,
    build_ancora_role_table,
    build_element_facts,
    propose_element_heads,
)
from mln_srl.schemes.framenet.expressions import Expression
from mln_srl.schemes.framenet.lexicon import FILE, Lexicon, Sense
from mln_srl.schemes.framenet.links import build_link_table
from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.parse import Parse

MAX_FRAMES = 12
# A token is plausible if the evidence for one of its frames sums to this.
MIN_PLAUSIBLE_EVIDENCE = 0.2
VALENCE_TABLES = ("valence", "valence_by_link", "valence_by_marker", "valence_by_class", "takes")
CONTENT_TAGS = ("NOUN", "VERB", "ADJ")
# The rate of an element that only a model's corpus has, or that FrameNet never attests.
MIN_ELEMENT_RATE = 0.005


class VectorTable:
    """Unit vectors by name, in a space that is shared with English. Row 0 is the zero vector of unknown names."""

    def __init__(self, arrays: Mapping[str, Ints], name: str) -> None:
        self.row_by_name = {key: row for row, key in enumerate(_decode_names(arrays, name), 1)}
        self.matrix = np.pad(arrays[name], ((1, 0), (0, 0))).astype(np.float32) / 127

    def find_rows(self, names: Sequence[str]) -> Ints:
        """Return the row of each of `names`."""
        return np.array([self.row_by_name.get(name, 0) for name in names], int)


class _FrameOptions(NamedTuple):
    """Parallel arrays with a row for each frame that a target may evoke, in the order of the targets."""

    # The index of the target.
    indexes: Ints
    frames: Ints
    is_users: Bools
    # The share of the lemma's uses in the model's corpus, then the fields of `Sense`.
    evidence: Floats
    # By target instead: whether the lexicon allows it no other frames.
    is_closed: Bools

    def add_frames(self, indexes: Ints, frames: Ints) -> "_FrameOptions":
        """Return the options with each of `frames` for the target in `indexes`, where it is new and allowed."""
        stride = max(frames.max(initial=0), self.frames.max(initial=0)) + 1
        is_new = ~self.is_closed[indexes] & ~np.isin(indexes * stride + frames, self.indexes * stride + self.frames)
        count = int(is_new.sum())
        all_indexes = np.append(self.indexes, indexes[is_new])
        order = np.argsort(all_indexes, kind="stable")
        return _FrameOptions(
            all_indexes[order],
            np.append(self.frames, frames[is_new])[order],
            np.pad(self.is_users, (0, count))[order],
            np.pad(self.evidence, ((0, count), (0, 0)))[order],
            self.is_closed,
        )


class FrameNetScheme:
    """A `RoleScheme` in which each lemma has its own frames, and each frame its own roles.

    `lexicon_files` add to the language's frame lexicon. `elements` replaces the language's frame elements. A model
    that `is_format_1` gets the valence and vectors that it was trained on, and no projected frames.
    """

    has_nonlocal_arguments = True
    has_frame_specific_roles = True
    has_partial_annotation = True

    def __init__(
        self,
        loader: RuleLoader,
        verb_lexicon: VerbLexicon,
        lexicon_files: Sequence[Path] = (),
        elements: Mapping[str, Mapping[str, FrameElement]] | None = None,
        is_format_1: bool = False,
    ) -> None:
        self._loader = loader
        self._verb_lexicon = verb_lexicon
        self._lexicon_files = lexicon_files
        self._elements = loader.language.elements if elements is None else elements
        self._frame_codes = {name: code for code, name in enumerate(loader.frames)}
        self._array_file = loader.language.data_directory / "framenet.npz"
        self._is_format_1 = is_format_1
        if is_format_1 and (old_file := loader.language.data_directory / "format-1" / "framenet.npz").is_file():
            self._array_file = old_file
        if not self._array_file.is_file():
            raise UserError(f"The FrameNet scheme needs {self._array_file}, which does not exist.")
        self.source_files: Sequence[Path] = [*loader.language.find_rule_files(FILE), *lexicon_files]
        self._get_lexicon = cache(self._create_lexicon)

    def extend_inventory(self, subcategorization: Subcategorization) -> "FrameNetScheme":
        elements = {frame: dict(roles) for frame, roles in self._elements.items()}
        for _, frame, *_, role in subcategorization.counts:
            if NONE not in (frame, role):
                elements.setdefault(frame, {}).setdefault(role, FrameElement(MIN_ELEMENT_RATE, True))
        return FrameNetScheme(self._loader, self._verb_lexicon, self._lexicon_files, elements, self._is_format_1)

    def get_frame_roles(self) -> Mapping[str, Collection[str]]:
        return self._elements

    def build_shared_tables(self) -> dict[str, Table]:
        frames, roles = self._element_codes
        elements = [element for frame_elements in self._elements.values() for element in frame_elements.values()]
        rates = np.array([max(element.rate, MIN_ELEMENT_RATE) for element in elements])
        is_core = np.array([element.is_core for element in elements], bool)
        tables = {
            "element": Table.from_columns([frames, roles], _scale_logarithmically(rates)),
            "core_element": Table.from_columns([frames[is_core], roles[is_core]]),
            "inherits": self._build_ancestor_table(),
        }
        with np.load(self._array_file) as arrays:
            for name in VALENCE_TABLES:
                names = _decode_names(arrays, name)
                columns = []
                for kind, column in zip(self._loader.vocabulary.declarations[name].types, arrays[name], strict=True):
                    distinct, inverse = np.unique(column, return_inverse=True)
                    codes = self._loader.symbols.encode_names(kind, [names[index] for index in distinct.tolist()])
                    columns.append(codes[inverse])
                tables[name] = Table.from_columns(columns, _scale_logarithmically(arrays[f"{name} values"]))
        return tables

    def build_sense_facts(self, parse: Parse, facts: Facts, targets: Ints, lemma_frames: Table) -> dict[str, Table]:
        lexicon = self._get_lexicon(parse.scores is not None)
        expressions = {token: match for token in targets.tolist() if (match := lexicon.find_expression(parse, token))}
        keys = [self._find_lexicon_keys(lexicon, parse, token, expressions.get(token)) for token in targets.tolist()]
        options = self._list_lexicon_options(lexicon, keys, facts.tables["lemma"].rows[targets, 2], lemma_frames)
        support = np.zeros(len(options.frames))
        if parse.scores:
            frame_scores = FrameScores(parse.scores, targets, self._loader.frames)
            options = options.add_frames(*frame_scores.propose_frames())
            log_probabilities = frame_scores.get_log_probabilities(options.indexes, options.frames, options.is_users)
            support = np.exp(log_probabilities)
        tokens = targets[options.indexes]
        evokes = Table.from_columns([parse.sentence[tokens], tokens, options.frames]).rows
        plausible = np.unique(tokens[support + options.evidence.sum(axis=1) >= MIN_PLAUSIBLE_EVIDENCE])
        tables = {"evokes": Table(evokes), "plausible": Table.from_columns([parse.sentence[plausible], plausible])}
        parts = [(parse.sentence[verb], verb, part) for verb, match in expressions.items() for part in match.parts]
        tables["expression_part"] = Table(np.array(parts, np.int32).reshape(-1, 3))
        for name, values in zip(Sense._fields, options.evidence.T[1:], strict=True):
            tables[name] = Table(evokes[values > 0], _scale_logarithmically(values[values > 0]))
        if parse.scores:
            values = MAX_EVIDENCE + log_probabilities.astype(float)
            tables["encoder_frame"] = Table(evokes[values > 0], values[values > 0])
        return tables

    def propose_heads(self, parse: Parse, facts: Facts, predicates: Ints) -> list[list[int]] | None:
        return propose_element_heads(parse, parse.scores, predicates) if parse.scores else None

    def build_frame_facts(self, parse: Parse, facts: Facts) -> dict[str, Table]:
        predicates = facts.tables["predicate"].rows[:, 1]
        evokes = facts.tables["evokes"].rows
        evokes = evokes[np.isin(evokes[:, 1], predicates)]
        options = _build_option_rows(np.searchsorted(predicates, evokes[:, 1]), evokes[:, 2], len(predicates))
        link_table = build_link_table(parse, facts, self._loader.language.links)

        word_rows = self._vectors["words"].find_rows(parse.lemma)
        words = self._vectors["words"].matrix[word_rows]
        content_words = words * np.array([pos in CONTENT_TAGS for pos in parse.pos])[:, None]
        contexts = np.add.reduceat(content_words, parse.bounds[:-1])[evokes[:, 0]] - content_words[evokes[:, 1]]
        contexts /= np.linalg.norm(contexts, axis=1, keepdims=True) + 1e-6
        context_rows = self._vectors["contexts"].find_rows(self._loader.frames)[evokes[:, 2]]

        links = link_table.rows[facts.tables["dep"].rows[:, 3] != facts.symbols.encode_name("function", "FAR")]
        frames = options[np.searchsorted(predicates, links[:, 1])]
        has_vectors = (frames > 0) & (word_rows[links[:, 2:3]] > 0)
        fillers = np.where(has_vectors, self._filler_rows[1][frames, links[:, 3:4]], 0)
        tables = {"ancora_role": build_ancora_role_table(parse, parse.scores, facts)} if parse.scores else {}
        return tables | {
            OPTIONS + "predicate": Table(options),
            "link": link_table,
            "context": Table(evokes, _compute_cosines(contexts, self._vectors["contexts"].matrix[context_rows])),
            "suits": self._build_similarity_table(links, frames, fillers, words),
        }

    def build_role_facts(self, parse: Parse, facts: Facts) -> dict[str, Table]:
        candidates = facts.tables["candidate"].rows
        frame_rows = facts.tables["frame"].rows
        frames = frame_rows[np.searchsorted(frame_rows[:, 1], candidates[:, 1]), 2]
        width = int((self._role_options[frames] >= 0).sum(axis=1).max(initial=1)) + 1
        options = np.ascontiguousarray(self._role_options[frames, :width])
        word_rows = self._vectors["words"].find_rows(parse.lemma)
        words = self._vectors["words"].matrix[word_rows]
        fillers = np.where(word_rows[candidates[:, 2:]] > 0, self._filler_rows[0][frames, :width], 0)
        tables = build_element_facts(parse.scores, facts, self._elements) if parse.scores else {}
        return tables | {
            OPTIONS + "candidate": Table(options),
            "typical": self._build_similarity_table(candidates, options, fillers, words),
        }

    def _create_lexicon(self, has_encoder: bool) -> Lexicon:
        return Lexicon(
            self._loader.language,
            self.source_files,
            self._frame_codes,
            use_clusters=not has_encoder,
            use_projection=not self._is_format_1,
        )

    def _build_ancestor_table(self) -> Table:
        rows = [
            (*element.split("."), ancestor)
            for element, *ancestors in self._loader.language.read_table("ancestors")
            for ancestor in ancestors
        ]
        kinds = self._loader.vocabulary.declarations["inherits"].types
        encode_names = self._loader.symbols.encode_names
        return Table.from_columns(
            [encode_names(kind, [row[index] for row in rows]) for index, kind in enumerate(kinds)]
        )

    @cached_property
    def _vectors(self) -> dict[str, VectorTable]:
        with np.load(self._array_file) as arrays:
            return {name: VectorTable(arrays, name) for name in ("words", "contexts", "fillers")}

    @cached_property
    def _element_codes(self) -> tuple[Ints, Ints]:
        """The frame and the role of each element."""
        frames = [frame for frame, roles in self._elements.items() for _ in roles]
        roles = [role for roles in self._elements.values() for role in roles]
        return self._loader.symbols.encode_names("frame", frames), self._loader.symbols.encode_names("role", roles)

    @cached_property
    def _role_options(self) -> Ints:
        """A row of role codes for each frame."""
        return _build_option_rows(*self._element_codes, len(self._loader.frames))

    @cached_property
    def _filler_rows(self) -> tuple[Ints, Ints]:
        """For each frame, the vector row of the typical filler of each role column, and of each link code."""
        role_codes = {name: code for code, name in enumerate(self._loader.roles)}
        link_codes = {name: code for code, name in enumerate(self._loader.vocabulary.domains["link"])}
        by_role = np.zeros(self._role_options.shape, int)
        by_link = np.zeros((len(self._role_options), len(link_codes)), int)
        columns = [{role: column for column, role in enumerate(row)} for row in self._role_options.tolist()]
        for name, row in self._vectors["fillers"].row_by_name.items():
            frame_name, _, slot = name.partition(" ")
            frame = self._frame_codes[frame_name]
            if slot in link_codes:
                by_link[frame, link_codes[slot]] = row
            elif column := columns[frame].get(role_codes.get(slot, 0)):
                by_role[frame, column] = row
        return by_role, by_link

    def _list_lexicon_options(
        self, lexicon: Lexicon, target_keys: Sequence[tuple[str, ...]], lemmas: Ints, lemma_frames: Table
    ) -> _FrameOptions:
        attested_shares: defaultdict[int, dict[int, float]] = defaultdict(dict)
        relevant = np.flatnonzero(np.isin(lemma_frames.rows[:, 0], lemmas))
        assert lemma_frames.values is not None
        for (lemma, frame), share in zip(
            lemma_frames.rows[relevant].tolist(), lemma_frames.values[relevant].tolist(), strict=True
        ):
            attested_shares[lemma][frame] = share
        rows_by_entry: dict[tuple[tuple[str, ...], int], list[tuple[float, ...]]] = {}
        rows = []
        row_counts = []
        is_closed = []
        for keys, lemma in zip(target_keys, lemmas.tolist(), strict=True):
            if (keys, lemma) not in rows_by_entry:
                rows_by_entry[keys, lemma] = self._rank_frames(lexicon, keys, attested_shares[lemma])
            rows += rows_by_entry[keys, lemma]
            row_counts.append(len(rows_by_entry[keys, lemma]))
            is_closed.append(not lexicon.overridden.isdisjoint(keys))
        table = np.array(rows).reshape(-1, 3 + len(Sense._fields))
        indexes = np.repeat(np.arange(len(lemmas)), np.array(row_counts, int))
        return _FrameOptions(indexes, table[:, 0].astype(int), table[:, 1] > 0, table[:, 2:], np.array(is_closed, bool))

    def _find_lexicon_keys(
        self, lexicon: Lexicon, parse: Parse, token: int, expression: Expression | None
    ) -> tuple[str, ...]:
        verb = None
        if parse.verb_form[token] == "Part":
            verb = parse.lemma[token]
        elif parse.pos[token] == "ADJ":
            verb = self._verb_lexicon.find_participle_verb(parse.form[token])
        expression_key = expression.key if expression else None
        return lexicon.find_keys(parse.lemma[token], parse.form[token], parse.pos[token], verb, expression_key)

    def _rank_frames(
        self, lexicon: Lexicon, keys: tuple[str, ...], attested_shares: Mapping[int, float]
    ) -> list[tuple[float, ...]]:
        """Return a row (frame, whether a user listed it, attested share, *sense) for each of the best frames."""
        senses = {self._frame_codes[name]: sense for name, sense in lexicon.get_senses(keys).items()}
        user_frames = {self._frame_codes[name] for key in keys[:1] for name in lexicon.user_frames.get(key, ())}
        shares = {} if lexicon.overridden.intersection(keys) else attested_shares
        frames = sorted(
            {*senses, *shares} - {0}, key=lambda frame: (-sum(senses.get(frame, ())) - shares.get(frame, 0), frame)
        )
        return [
            (frame, frame in user_frames, shares.get(frame, 0), *senses.get(frame, Sense()))
            for frame in frames[:MAX_FRAMES]
        ]

    def _build_similarity_table(self, candidates: Ints, options: Ints, fillers: Ints, words: Floats) -> Table:
        rows, columns = np.nonzero(fillers)
        cosines = _compute_cosines(words[candidates[rows, 2]], self._vectors["fillers"].matrix[fillers[rows, columns]])
        return Table.from_columns([*candidates[rows, :3].T, options[rows, columns]], cosines)


def _decode_names(arrays: Mapping[str, Ints], name: str) -> list[str]:
    return arrays[f"{name} names"].tobytes().decode().split("\n")


def _scale_logarithmically(shares: Floats) -> Floats:
    """Map [0, 1] onto itself nearly logarithmically, because the values are summed as log-odds."""
    scaled: Floats = np.log1p(30 * np.minimum(shares.astype(float), 1)) / np.log(31)
    return scaled


def _compute_cosines(left: Floats, right: Floats) -> Floats:
    cosines: Floats = np.einsum("ij,ij->i", left, right).astype(float)
    return cosines


def _build_option_rows(row_indexes: Ints, values: Ints, row_count: int) -> Ints:
    """Return `row_count` rows, each with the code of None, then its `values`, then -1 as padding."""
    order = np.argsort(row_indexes, kind="stable")
    columns = np.arange(len(row_indexes)) - np.searchsorted(row_indexes[order], row_indexes[order]) + 1
    rows = np.full((row_count, int(columns.max(initial=0)) + 2), -1, np.int32)
    rows[:, 0] = 0
    rows[row_indexes[order], columns] = values[order]
    return rows
