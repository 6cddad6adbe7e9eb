"""The finite readings of verb forms by Apertium's analysers, as features of Universal Dependencies."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

APERTIUM_DIRECTORY = Path("/usr/share/apertium")
ANALYSERS = {
    "es": "apertium-spa-cat/spa-cat.automorf.bin",
    "ca": "apertium-spa-cat/cat-spa.automorf.bin",
    "it": "apertium-cat-ita/ita-cat.automorf.bin",
}
# The mood and tense of each of Apertium's tags.
PARADIGMS = {
    "pri": ("Ind", "Pres"),
    "pii": ("Ind", "Imp"),
    "ifi": ("Ind", "Past"),
    "fti": ("Ind", "Fut"),
    "prs": ("Sub", "Pres"),
    "pis": ("Sub", "Imp"),
    "cni": ("Cnd", None),
    "imp": ("Imp", None),
}
# The treebanks of these languages give the conditional and the imperative the present tense.
ALWAYS_TENSED = ("it",)
FINITE_READING = re.compile(rf"([^<]+)<vb\w+><({'|'.join(PARADIGMS)})><p(\d)><(sg|pl)>")


class Reading(NamedTuple):
    form: str
    lemma: str
    features: str


def analyse_verbs(language: str, forms: Iterable[str]) -> dict[str, list[Reading]]:
    """Return the finite readings of those of the lower-case `forms` that have any."""
    text = "".join(f"{form} .\n" for form in sorted(set(forms)) if form.isalpha())
    command = ["lt-proc", APERTIUM_DIRECTORY / ANALYSERS[language]]
    output = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    readings = defaultdict(list)
    for unit in re.findall(r"(?m)^\^([^$]*)\$", output):
        form, *analyses = unit.split("/")
        for analysis in analyses:
            if match := FINITE_READING.match(analysis):
                lemma, paradigm, person, number = match.groups()
                mood, tense = PARADIGMS[paradigm]
                features = {
                    "Enclitic": analysis.count("<enc>"),
                    "Mood": mood,
                    "Number": {"sg": "Sing", "pl": "Plur"}[number],
                    "Person": person,
                    "Tense": tense or (language in ALWAYS_TENSED and "Pres"),
                    "VerbForm": "Fin",
                }
                joined = "|".join(f"{name}={value}" for name, value in features.items() if value)
                readings[form].append(Reading(form, lemma, joined))
    return dict(readings)
