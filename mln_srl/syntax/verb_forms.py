"""Verb lemmas from a full-form lexicon, with the encoder choosing among a form's lemmas."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from marisa_trie import Trie

from mln_srl.encoder.lemma_rules import apply_lemma_rule, derive_lemma_rule, remove_accents
from mln_srl.resources.language import Language

VERB_FORMS_FILE = "verb-forms.marisa"
MAX_ENCLITICS = 3
CACHE_SIZE = 50_000
# Subtracted from the log-probability of a lemma that the lexicon does not give the form, if it is a known verb.
UNLISTED_PENALTY = 8.0


def _fold_form(form: str) -> str:
    """Keys have no accents, so that a form is found however its accent was typed."""
    return remove_accents(form.lower()).removesuffix("'")


def write_verb_forms(pairs: Iterable[Sequence[str]], path: Path) -> None:
    """Write the lexicon of (form, lemma) `pairs` to `path`, as a trie of `<folded form>\\t<lemma rule>`."""
    folded_pairs = ((_fold_form(form), lemma) for form, lemma in pairs)
    Trie({f"{form}\t{derive_lemma_rule(form, lemma)}" for form, lemma in folded_pairs}).save(str(path))


class VerbForms:
    """The lexicon in `path`, which is empty if there is no such file. `enclitics` may be attached to its forms."""

    def __init__(self, path: Path, enclitics: Sequence[str]) -> None:
        self._trie = Trie().mmap(str(path)) if path.exists() else Trie()
        self._enclitics = enclitics
        self.find_lemmas = lru_cache(CACHE_SIZE)(self._find_lemmas)

    def _look_up(self, form: str) -> list[str]:
        return [apply_lemma_rule(form, key.partition("\t")[2]) for key in self._trie.keys(f"{form}\t")]

    def _look_up_hosts(self, form: str) -> list[str]:
        hosts = [form]
        lemmas = []
        for _ in range(MAX_ENCLITICS):
            hosts = [host.removesuffix(one) for host in hosts for one in self._enclitics if host[2:].endswith(one)]
            lemmas += [lemma for host in hosts for lemma in self._look_up(host)]
        return lemmas

    def _find_lemmas(self, form: str, has_enclitic: bool) -> list[str]:
        folded = _fold_form(form)
        lemmas = self._look_up(folded)
        return sorted({*lemmas, *(self._look_up_hosts(folded) if has_enclitic or not lemmas else ())})

    def is_plain_form(self, form: str, lemma: str, has_enclitic: bool) -> bool:
        """Return whether `form` is an inflection of `lemma` without enclitics, whatever its ending: "duerme".

        If it can be either, the parser's `has_enclitic` decides.
        """
        folded = _fold_form(form)
        return lemma in self._look_up(folded) and not (has_enclitic and lemma in self._look_up_hosts(folded))

    def choose_lemma(self, form: str, has_enclitic: bool, guess: str, score_lemma: Callable[[str], float]) -> str:
        """Return the lemma of the verb `form`, given the encoder's `guess` and its logit `score_lemma` of any lemma."""
        lemmas = self.find_lemmas(form, has_enclitic)
        if not lemmas or guess in lemmas:
            return guess
        best = max(lemmas, key=score_lemma)
        is_guess_better = score_lemma(guess) - UNLISTED_PENALTY > score_lemma(best) > float("-inf")
        return guess if is_guess_better and guess in self.find_lemmas(guess, False) else best


@lru_cache
def _open_verb_forms(path: Path, enclitics: tuple[str, ...]) -> VerbForms:
    return VerbForms(path, enclitics)


def load_verb_forms(language: Language) -> VerbForms:
    """Return the verb lexicon of `language`, which one process opens once."""
    return _open_verb_forms(language.data_directory / VERB_FORMS_FILE, tuple(language.enclitics))
