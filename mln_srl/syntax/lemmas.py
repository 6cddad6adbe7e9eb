"""Lemmatizes verbs. spaCy's rules produce wrong lemmas, so the training corpus takes precedence over them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from mln_srl.resources.language import Language

# How many of the letters that form and lemma share may be needed to identify an ending.
MAX_CONTEXT_LENGTH = 3
# The last letters of a lemma, which identify its conjugation.
CONJUGATION_LENGTH = 2
MIN_STEM_LENGTH = 3
MAX_PREFIX_LENGTH = 7
MAX_REGULAR_ENDING_LENGTH = 8
MAX_ENDING_LENGTH = 20
MAX_ENCLITICS = 3
CACHE_SIZE = 50_000
WORD = re.compile(r"(?:[^\W\d_]|·)+")
NEVER_MATCHES = "(?!)"


class VerbLexicon:
    """Looks verb forms up in `lemmas`, and lemmatizes other forms by analogy with those."""

    def __init__(self, lemmas: Mapping[str, str], language: Language) -> None:
        self.lemmas = lemmas
        self.language = language
        self._corpus_verbs = set(lemmas.values())
        self._enclitic = re.compile(f"(?<=..)(?:{'|'.join(map(re.escape, language.enclitics)) or NEVER_MATCHES})$")
        self._nonfinite_suffix = re.compile(f"(?:{language.morphology.nonfinite_suffix or NEVER_MATCHES})$")
        self._find_known_lemma = lru_cache(CACHE_SIZE)(self._search_known_lemma)

    def __reduce__(self) -> tuple[type["VerbLexicon"], tuple[Mapping[str, str], Language]]:
        # The cache cannot be pickled, and a worker process rebuilds it.
        return VerbLexicon, (self.lemmas, self.language)

    def lemmatize(self, form: str, guess: str) -> str:
        """Return the lemma of the lower-case verb `form`, given the parser's `guess`."""
        if form in self.lemmas:
            return self.lemmas[form]
        guess = guess.partition(" ")[0].lower()
        if known_lemma := self._find_known_lemma(form, guess):
            return known_lemma
        analogies = self._find_analogies(form)
        return guess if guess in analogies or (guess and not analogies) else next(iter(analogies), form)

    def find_cliticized_infinitive(self, form: str) -> str | None:
        """Return the verb whose infinitive with enclitics is `form`, if any."""
        stripped_forms = self._strip_enclitics(form)[2:]
        lemmas = (lemma for stripped in stripped_forms for lemma in self._complete_infinitive(stripped))
        return next(filter(self._is_verb, lemmas), None)

    def find_participle_verb(self, form: str) -> str | None:
        """Return the verb whose participle is `form`, if any."""
        regular_lemmas = [
            form.removesuffix(suffix) + infinitive_suffix
            for suffix, infinitive_suffix in self.language.morphology.participle_suffixes.items()
            if form.endswith(suffix) and len(form) - len(suffix) >= MIN_STEM_LENGTH
        ]
        return next(filter(self._is_verb, [*regular_lemmas, *self._find_irregular_lemmas(form)]), None)

    def is_finite(self, form: str) -> bool:
        """Return whether `form` can be a finite form of a known verb."""
        lemma = self.lemmas.get(form) or self._find_known_lemma(form, "")
        return len(form) > MIN_STEM_LENGTH and lemma not in (None, form) and not self._nonfinite_suffix.search(form)

    def _is_verb(self, lemma: str) -> bool:
        return lemma in self._corpus_verbs or lemma in self.language.verbs

    def _search_known_lemma(self, form: str, guess: str) -> str | None:
        """A verb of the corpus is more probable than one of the wordnet."""
        lemmas = list(filter(self._is_verb, self._propose_lemmas(form, guess)))
        if not lemmas:
            return None
        if lemmas[0] in (guess, form, self.find_cliticized_infinitive(form), *self._find_irregular_lemmas(form)):
            return lemmas[0]
        return next((lemma for lemma in lemmas if lemma in self._corpus_verbs), lemmas[0])

    def _strip_enclitics(self, form: str) -> list[str]:
        """Return `form`, then `form` without its stress mark, then that without each enclitic in turn."""
        forms = [form, _remove_stress_mark(form)]
        while len(forms) < 2 + MAX_ENCLITICS and (match := self._enclitic.search(forms[-1])):
            forms.append(forms[-1][: match.start()])
        return forms

    def _complete_infinitive(self, form: str) -> list[str]:
        """An infinitive may lose its last letters before an enclitic."""
        completions = self.language.morphology.infinitive_completions
        return [
            form,
            *(form + suffix for end, suffixes in completions.items() if form.endswith(end) for suffix in suffixes),
        ]

    def _find_irregular_lemmas(self, form: str) -> Iterator[str]:
        """A verb with a prefix inflects like the verb without it."""
        lemmas = self.language.irregular_forms
        cuts = range(min(len(form), MAX_PREFIX_LENGTH + 1))
        return (form[:cut] + lemmas[form[cut:]] for cut in cuts if form[cut:] in lemmas)

    def _propose_lemmas(self, form: str, guess: str) -> Iterator[str]:
        """Yield possible lemmas, the most probable first."""
        stripped_forms = self._strip_enclitics(form)
        yield from self._find_irregular_lemmas(form)
        yield from (lemma for stripped in stripped_forms for lemma in self._complete_infinitive(stripped))
        yield from self._find_analogies(form)
        yield guess
        for stripped in stripped_forms:
            yield self.lemmas.get(stripped, "")
            yield from self._find_irregular_lemmas(stripped)
            yield from (self._irregular_stems.get(stem, "") for stem in self._find_stems(stripped))
            yield from self._find_analogies(stripped)

    def _find_analogies(self, form: str) -> list[str]:
        """Order the lemmas by the length of the matching ending, then by how many verbs inflect that way."""
        return [
            form[:cut] + ending
            for cut in range(max(len(form) - MAX_ENDING_LENGTH, 1), len(form))
            if form[cut:] in self._lemma_endings
            for ending, count in self._lemma_endings[form[cut:]].most_common(3)
            if count > 1
        ]

    def _find_stems(self, form: str) -> list[str]:
        cuts = range(max(len(form) - MAX_REGULAR_ENDING_LENGTH, MIN_STEM_LENGTH), len(form))
        return [form[:cut] for cut in cuts if form[cut:] in self._regular_endings]

    @cached_property
    def _lemma_endings(self) -> dict[str, Counter[str]]:
        """For each ending of a form, the counts of the lemma endings that replace it."""
        endings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for form, lemma in self.lemmas.items():
            shared_length = len(lemma) - CONJUGATION_LENGTH
            while shared_length > 0 and not form.startswith(lemma[:shared_length]):
                shared_length -= 1
            for cut in range(max(shared_length - MAX_CONTEXT_LENGTH, 0), shared_length + 1):
                endings[form[cut:]][lemma[cut:]] += 1
        return dict(endings)

    @cached_property
    def _regular_endings(self) -> set[str]:
        return {
            form[len(lemma) - CONJUGATION_LENGTH :]
            for form, lemma in self.lemmas.items()
            if form.startswith(lemma[:-CONJUGATION_LENGTH]) and len(lemma) > MIN_STEM_LENGTH + CONJUGATION_LENGTH
        }

    @cached_property
    def _irregular_stems(self) -> dict[str, str]:
        """The lemma of each stem that differs from its lemma's, so that one irregular form predicts the others."""
        return {
            stem: lemma
            for form, lemma in self.lemmas.items()
            if not form.startswith(lemma[:-CONJUGATION_LENGTH])
            for stem in self._find_stems(form)
            if not lemma.startswith(stem)
        }


def _remove_stress_mark(word: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", word).replace("\u0301", ""))


def collect_verb_lemmas(pairs: Iterable[tuple[str, str]], infinitive_endings: Sequence[str]) -> dict[str, str]:
    """Return the most frequent lemma of each form in (form, lemma) `pairs` that has one of `infinitive_endings`."""
    counts = Counter((form.lower(), lemma.lower()) for form, lemma in pairs if WORD.fullmatch(form + lemma))
    lemmas: dict[str, str] = {}
    for (form, lemma), _ in counts.most_common():
        # AnCora lemmatizes an adjectival participle as itself. Analogy finds its verb, which is more informative.
        if not infinitive_endings or lemma.endswith(tuple(infinitive_endings)):
            lemmas.setdefault(form, lemma)
    return dict(sorted(lemmas.items()))
