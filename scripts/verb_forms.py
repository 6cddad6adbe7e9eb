"""Prints a full-form verb lexicon: a lower-case form, a tab and a lemma on each line.

    python scripts/verb_forms.py --lang es es_ancora-ud-train.conllu.gz es_gsd-ud-train.conllu.gz > verb-forms-es.tsv

It joins the tables of the package spacy-lookups-data with the verbs of the given gzipped CoNLL-U treebanks. The tables
have one lemma for most forms, so the regular forms of each verb are generated to restore the ambiguous ones.
"""

import argparse
import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from mln_srl.encoder.lemma_rules import remove_accents
from mln_srl.syntax.verb_forms import write_verb_forms

INFINITIVE = {"es": r"\w*[aeií]r", "ca": r"[\w·]*(?:[aeiïu]r|re)", "it": r"\w*[aeir]re"}
# A form with enclitics, whose group 1 is the host.
ENCLITIC_FORM = {
    "es": r"(\w*(?:[aeiáéí]r|[aáeé]ndo))(?:[mts]e|n?os|l[aeo]s?){1,2}",
    "ca": r"(.+?)['-].+",
    "it": r"(\w+?)(?:[mtscv]i|gli|(?:[mtscv]e|glie)?(?:l[aeio]|ne))",
}
TABLES = {"es": ["lookup"], "ca": ["lookup"], "it": ["lookup_verb", "lookup_aux"]}
# By infinitive ending, the endings that are regular whenever the stem does not change.
REGULAR_ENDINGS = {
    "es": {"ar": "o as a an e es en é ado ada ados adas", "er": "o es e en a as an ido ida idos idas",
           "ir": "o es e en a as an ido ida idos idas"},
    "ca": {"ar": "o es a en i is in at ada ats ades", "ir": "it ida its ides"},
    "it": {"are": "o i a ano ino ato ata ati ate", "ere": "o i e ono a ano", "ire": "ito ita iti ite"},
}  # fmt: skip
VOSEO_ENDINGS = {"ar": ["ás", "á"], "er": ["és", "é"], "ir": ["ís", "í"]}
# The Italian table has no form with a final accent. Each follows from the ending of another form of its tense.
ACCENTED_ENDINGS = [("ranno", "rà"), ("ranno", "rò"), ("arono", "ò"), ("irono", "ì"), ("erono", "é")]
# Forms that the tables lack or assign to another verb.
IRREGULAR_FORMS = {
    "es": {
        "ser": "sos sé sed",
        "ir": "fui fuiste fue fuimos fuisteis fueron fuera fueras fuéramos fuerais fueran fuese fueses fuésemos "
        "fueseis fuesen fuere fueren ve id",
        "saber": "sé",
        "ver": "ve viste visto",
        "vestir": "viste visto",
        "decir": "di",
        "dar": "di",
        "sentar": "siento siente sientes sienten sienta sientas sientan",
        "sentir": "siento siente sientes sienten sienta sientas sientan",
        "salir": "sal",
        "venir": "ven",
    },
    "ca": {},
    # An imperative of one syllable doubles the consonant of its enclitic: "dam" is the host in "dammi".
    "it": {"essere": "è e' stato stata stati state", "stare": "sta' stato stata stati state", "andare": "va'",
           "fare": "fa' fam fal", "dare": "da' dà dam dal", "dire": "di' dim dil"},
}  # fmt: skip
MIN_TREEBANK_SHARE = 0.05
Entry = tuple[str, str]


def load_table(name: str) -> Any:
    return json.loads(gzip.decompress((files("spacy_lookups_data") / "data" / f"{name}.json.gz").read_bytes()))


def read_table_entries(language: str) -> set[Entry]:
    """Return the (form, lemma) pairs of the verbs in the tables of `language`."""
    tables = [load_table(f"{language}_lemma_{name}") for name in TABLES[language]]
    if language == "ca":
        tables += [load_table("ca_lemma_exc")[tag] for tag in ("verb", "aux")]
    forms_by_lemma = defaultdict(set)
    for table in tables:
        for form, lemmas in table.items():
            for lemma in [lemmas] if isinstance(lemmas, str) else lemmas:
                if re.fullmatch(INFINITIVE[language], lemma) and form.islower():
                    forms_by_lemma[lemma].add(form)
    # Most tables have no tags. A noun or an adjective that ends like an infinitive has far fewer forms than a verb.
    return {(form, lemma) for lemma, forms in forms_by_lemma.items() if len(forms) > 5 for form in {lemma, *forms}}


def iter_treebank_verbs(paths: Iterable[Path]) -> Iterator[Entry]:
    """Yield the lower-case form and lemma of each VERB and AUX token in the gzipped CoNLL-U files `paths`."""
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for row in (line.split("\t") for line in lines):
                if row[0].isdecimal() and row[3] in ("VERB", "AUX"):
                    yield row[1].lower(), row[2].lower()


def iter_regular_entries(entries: set[Entry], language: str) -> Iterator[Entry]:
    """Yield the regular forms of each lemma in `entries` that has most of them already, and Spanish voseo."""
    for lemma in {lemma for _, lemma in entries}:
        for ending, form_endings in REGULAR_ENDINGS[language].items():
            if not lemma.endswith(ending):
                continue
            stem = lemma.removesuffix(ending)
            finite, participles = [], []
            for form_ending in form_endings.split():
                is_participle = re.match("[ai][dt]", form_ending)
                (participles if is_participle else finite).append((stem + form_ending, lemma))
            # A stem change shows as missing regular forms.
            if 2 * sum(entry in entries for entry in finite) > len(finite) and not re.search("[cgzi]$", stem):
                yield from finite
            if any(entry in entries for entry in participles):
                yield from participles
            if language == "es" and len(stem) > 1:
                yield from ((stem + form_ending, lemma) for form_ending in VOSEO_ENDINGS[ending])


def has_enclitic(entry: Entry, entries: set[Entry], language: str) -> bool:
    form, lemma = entry
    if not (match := re.fullmatch(ENCLITIC_FORM[language], form)):
        return False
    # Inflections such as "duerme", "convierte", "-ati" and "-essi" end like clitics, so the host is checked.
    host = match[1]
    if language != "it":
        return language == "ca" or host.endswith("ndo") or remove_accents(host) == remove_accents(lemma)
    is_infinitive = lemma in (f"{host}e", f"{host}re") and host.endswith("r")
    is_inflection = re.search("(?:[aeiou]s[st]|[aei]v|[aiu]t|tt)i$", form) or form[:-1] == lemma[:-3]
    return is_infinitive or ((host, lemma) in entries and len(host) >= len(lemma) - 2 and not is_inflection)


def build_lexicon(language: str, treebanks: Iterable[Path]) -> set[Entry]:
    """Return the (form, lemma) pairs of `language`, without forms that have enclitics."""
    entries = read_table_entries(language)
    entries |= set(iter_regular_entries(entries, language))
    entries |= {(form, lemma) for lemma, forms in IRREGULAR_FORMS[language].items() for form in forms.split()}
    if language == "it":
        entries |= {
            (form.removesuffix(ending) + accented, lemma)
            for form, lemma in entries
            for ending, accented in ACCENTED_ENDINGS
            if form.endswith(ending)
        }
        # The infinitive loses its last vowel before a clitic, and often before another word: "aver detto".
        entries |= {(re.sub("r?re$", "r", lemma), lemma) for _, lemma in entries}
    known_forms = {form for form, _ in entries}
    known_lemmas = {lemma for _, lemma in entries}
    entry_counts = Counter(iter_treebank_verbs(treebanks))
    form_counts = Counter(form for form, _ in entry_counts.elements())
    for (form, lemma), count in entry_counts.items():
        if not (re.fullmatch(INFINITIVE[language], lemma) and re.fullmatch(r"(?:[^\W\d]|·)+'?", form)):
            continue
        # Treebanks have lemmatization errors, so a second lemma for a form needs more evidence than a new form does.
        is_frequent = count > 1 and count >= MIN_TREEBANK_SHARE * form_counts[form]
        if form not in known_forms or (is_frequent and lemma in known_lemmas):
            entries.add((form, lemma))
    return {entry for entry in entries if not has_enclitic(entry, entries, language)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("treebanks", nargs="+", type=Path)
    parser.add_argument("--lang", required=True, choices=INFINITIVE)
    parser.add_argument("--trie", type=Path, help="also write the lexicon here, as the encoder's parser reads it")
    options = parser.parse_args()
    entries = sorted(build_lexicon(options.lang, options.treebanks))
    if options.trie:
        write_verb_forms(entries, options.trie)
    print(*map("\t".join, entries), sep="\n")


if __name__ == "__main__":
    main()
