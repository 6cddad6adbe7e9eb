"""Facts about single tokens and the parser's dependencies."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mln_srl.facts.encoder_evidence import compute_predicate_logits, propose_targets
from mln_srl.logic.grounding.facts import Symbols, Table
from mln_srl.resources.language import NONE, Language
from mln_srl.runtime.arrays import Ints
from mln_srl.syntax.parse import Parse

WINDOW_OFFSETS = (-2, -1, 0, 1, 2)


def build_token_facts(parse: Parse, language: Language, symbols: Symbols) -> dict[str, Table]:
    """Return the facts about the tokens of `parse`, by the tables of `language`, encoded with `symbols`."""
    tokens = np.arange(len(parse.form))

    def build_table(subjects: Ints, *columns: Ints) -> Table:
        return Table.from_columns([parse.sentence[subjects], subjects, *columns])

    def build_single_valued(kind: str, names: Iterable[str]) -> Table:
        return Table.from_columns([parse.sentence, tokens, symbols.encode_names(kind, names)])

    def build_multivalued(kind: str, keys: Sequence[str], names_by_key: Mapping[str, Sequence[str]]) -> Table:
        matches = [token for token, key in enumerate(keys) if key in names_by_key]
        names = [name for token in matches for name in names_by_key[keys[token]]]
        subjects = np.repeat(np.array(matches, int), [len(names_by_key[keys[token]]) for token in matches])
        return build_table(subjects, symbols.encode_names(kind, names))

    lists_by_word: dict[str, list[str]] = {}
    for name, words in language.words.items():
        for word in dict.fromkeys(words):
            lists_by_word.setdefault(word, []).append(name)
    nouns = [lemma if pos in ("NOUN", "PROPN") else "" for lemma, pos in zip(parse.lemma, parse.pos, strict=True)]
    classes = language.noun_classes
    wordnet = build_multivalued("class", nouns, classes)
    sense_ranks = np.arange(len(wordnet.rows)) - np.searchsorted(wordnet.rows[:, 1], wordnet.rows[:, 1]) + 1
    expressions = _find_fixed_expressions(parse, language.contractions)
    lemmas = [expressions.get(token, lemma) for token, lemma in enumerate(parse.lemma)]
    prepositions, markers = _find_markers(parse, language.contractions, expressions)
    dependents = np.flatnonzero(parse.head != tokens)
    target_tags = language.role_inventory.targets
    is_verbal = [pos in target_tags or form != NONE for pos, form in zip(parse.pos, parse.verb_form, strict=True)]
    evidence = {}
    if parse.scores:
        logits = compute_predicate_logits(parse, parse.scores)
        is_verbal = (propose_targets(logits) | is_verbal).tolist()
        targets = np.flatnonzero(is_verbal)
        evidence["encoder_predicate"] = Table(build_table(targets).rows, logits[targets])
    features = {morphology: morphology.split("|") for morphology in set(parse.morphology) if "=" in morphology}
    return evidence | {
        "form": build_single_valued("word", parse.form),
        "lemma": build_single_valued("word", parse.lemma),
        "ending": build_single_valued("word", [form[-3:] for form in parse.form]),
        "pos": build_single_valued("tag", parse.pos),
        "morph": build_multivalued("feature", parse.morphology, features),
        "verb_form": build_single_valued("inflection", parse.verb_form),
        "number": build_single_valued("inflection", parse.get_feature("Number")),
        "person": build_single_valued("inflection", parse.get_feature("Person")),
        "wordnet": wordnet,
        "sense": Table.from_columns([*wordnet.rows.T[:2], sense_ranks, wordnet.rows[:, 2]]),
        "noun_class": build_single_valued("class", [classes[noun][0] if noun in classes else NONE for noun in nouns]),
        "cluster": build_table(*_find_clusters(parse, language.lemma_clusters if parse.scores else language.clusters)),
        "word_class": build_multivalued("list", lemmas, lists_by_word),
        "window": build_table(*_find_windows(parse)),
        "head": build_table(dependents, parse.head[dependents]),
        "label": build_single_valued("relation", parse.label),
        "first": build_table(tokens, parse.edges[0]),
        "last": build_table(tokens, parse.edges[1]),
        "prep": build_single_valued("word", prepositions),
        "marker": build_single_valued("word", markers),
        "marker_class": build_multivalued("list", markers, lists_by_word),
        "verbal": build_table(np.flatnonzero(is_verbal)),
    }


def _find_clusters(parse: Parse, clusters: Mapping[str, str]) -> tuple[Ints, Ints, Ints]:
    """Return the columns token, level and cluster."""
    entries = [clusters.get(lemma) or clusters.get(form) for lemma, form in zip(parse.lemma, parse.form, strict=True)]
    tokens = np.array([token for token, entry in enumerate(entries) if entry], int)
    return np.repeat(tokens, 2), np.tile([1, 2], len(tokens)), np.array(" ".join(filter(None, entries)).split(), int)


def _find_windows(parse: Parse) -> tuple[Ints, Ints, Ints]:
    """Return the columns token, offset and neighbour."""
    tokens = np.repeat(np.arange(len(parse.form)), len(WINDOW_OFFSETS))
    offsets = np.tile(WINDOW_OFFSETS, len(parse.form))
    neighbours = tokens + offsets
    sentences = parse.sentence[tokens]
    in_sentence = (neighbours >= parse.bounds[sentences]) & (neighbours < parse.bounds[sentences + 1])
    return tokens[in_sentence], offsets[in_sentence], neighbours[in_sentence]


def _find_fixed_expressions(parse: Parse, contractions: Mapping[str, str]) -> dict[int, str]:
    """Return the text of each fixed expression, by its head."""
    expressions: dict[int, str] = {}
    for token, (label, head) in enumerate(zip(parse.label, parse.head.tolist(), strict=True)):
        # The parser may label the second word of a complex preposition as `case`, and not as `fixed`.
        if label == "fixed" or (label == parse.label[head] == "case" and head < token):
            is_final = token + 1 == parse.bounds[parse.sentence[token] + 1] or parse.label[token + 1] != "fixed"
            # The article of a split contraction is no part of the expression.
            if parse.pos[token] != "DET" or not is_final:
                prefix = expressions.get(head) or contractions.get(parse.form[head], parse.form[head])
                expressions[head] = f"{prefix} {contractions.get(parse.form[token], parse.form[token])}"
    return expressions


def _find_markers(
    parse: Parse, contractions: Mapping[str, str], expressions: Mapping[int, str]
) -> tuple[list[str], list[str]]:
    """Return the preposition and the marker of each token."""
    prepositions = [NONE] * len(parse.form)
    markers = [NONE] * len(parse.form)
    # The index after each token's marker so far. Only an adjacent word extends a marker.
    marker_ends: dict[int, int] = {}
    lasts = parse.edges[1].tolist()
    for token, (label, head) in enumerate(zip(parse.label, parse.head.tolist(), strict=True)):
        if label in ("case", "mark") and token < head:
            words = expressions.get(token) or contractions.get(parse.form[token], parse.form[token])
            if head not in marker_ends or marker_ends[head] == token:
                markers[head] = f"{markers[head]} {words}" if head in marker_ends else words
                marker_ends[head] = lasts[token] + 1
            if prepositions[head] == NONE and (label == "case" or parse.pos[token] == "ADP"):
                prepositions[head] = words
    return prepositions, markers
