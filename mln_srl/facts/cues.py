"""Finds the cues of `language.toml`: the words and phrases that signal negation, modality, tense or control."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mln_srl.logic.grounding.facts import Symbols, Table
from mln_srl.resources.language import Language
from mln_srl.syntax.parse import Parse


class CueMatcher:
    """Matches the cues of `language`: a first word by its form or lemma, and any further words by their forms."""

    def __init__(self, language: Language) -> None:
        self._patterns = {name: re.compile(pattern) for name, pattern in language.cue_patterns.items()}
        self._contractions = language.contractions
        self._classes: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for name, phrases in language.cue_lists.items():
            for phrase in phrases:
                first, *others = phrase.lower().split() or [""]
                key = first, *(self._contractions.get(word, word) for word in others)
                if name not in self._classes[key]:
                    self._classes[key].append(name)
        lengths: defaultdict[str, set[int]] = defaultdict(set)
        for phrase_key in self._classes:
            lengths[phrase_key[0]].add(len(phrase_key))
        self._lengths = dict(lengths)

    def get_classes(self, word: str) -> list[str]:
        """Return the lists that hold the single `word`."""
        return self._classes.get((word,), [])

    def build_table(self, parse: Parse, symbols: Symbols) -> Table:
        """Return the facts of `cue` for every token of each match in `parse`, encoded with `symbols`."""
        pairs = sorted({*self._find_matches(parse), *self._find_verb_forms(parse)})
        tokens = np.array([token for token, _ in pairs], int)
        classes = symbols.encode_names("cue_class", [name for _, name in pairs])
        return Table.from_columns([parse.sentence[tokens], tokens, classes])

    def _find_verb_forms(self, parse: Parse) -> Iterator[tuple[int, str]]:
        verbs = [token for token, tag in enumerate(parse.pos) if tag in ("VERB", "AUX")]
        texts = [f"{parse.lemma[token]} {parse.form[token]}" for token in verbs]
        for name, pattern in self._patterns.items():
            matches = set(filter(pattern.fullmatch, set(texts)))
            yield from ((token, name) for token, text in zip(verbs, texts, strict=True) if text in matches)

    def _find_matches(self, parse: Parse) -> Iterator[tuple[int, str]]:
        """The longest match hides those inside it, so that an idiom cancels the cue of one of its words."""
        lengths = self._lengths
        sentence_ends = parse.bounds[parse.sentence + 1].tolist()
        forms = [self._contractions.get(form, form) for form in parse.form]
        match_end = 0
        starts = [
            (token, (form, lemma))
            for token, (form, lemma) in enumerate(zip(parse.form, parse.lemma, strict=True))
            if form in lengths or lemma in lengths
        ]
        for token, words in starts:
            if token < match_end:
                continue
            possible_lengths = {length for word in words for length in lengths.get(word, ())}
            for length in sorted(possible_lengths, reverse=True):
                if token + length > sentence_ends[token]:
                    continue
                others = forms[token + 1 : token + length]
                if classes := self._classes.get((words[0], *others), []) + self._classes.get((words[1], *others), []):
                    match_end = token + length
                    yield from ((member, name) for member in range(token, match_end) for name in classes)
                    break
