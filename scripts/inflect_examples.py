"""Rewrites the verbs of short examples in the persons and moods that news lacks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from verb_readings import Reading

from mln_srl.training.encoder.augmentation import concatenate_examples
from mln_srl.training.encoder.examples import Example, Filler

VARIANT_COUNT = 4
VOSEO_FEATURES = "Mood=Ind|Number=Sing|Person=2|Tense=Pres|VerbForm=Fin"
# By the suffix of the infinitive. Apertium's Spanish has no voseo.
VOSEO_SUFFIXES = {"ar": "ás", "er": "és", "ir": "ís"}


def inflect_verbs(
    examples: Sequence[Example], readings: dict[str, list[Reading]], lexicon: set[str]
) -> Iterator[Example]:
    """Yield variants of the `examples` whose first word is a finite verb without a subject.

    The forms come from `readings`, and those of voseo from `lexicon`, whose lines are a form, a tab and a lemma.
    """
    random = Random(0)
    paradigms = _collect_paradigms(readings)
    subject_roles = _collect_subject_roles(examples)
    for example in examples:
        if (verb := _find_initial_verb(example)) is None:
            continue
        lemma = example.lemmas[verb]
        can_command = "?" not in example.words and example.tags[verb] == "VERB" and example.verbs[0].label[0] != "C"
        choices = [one for one in paradigms.get(lemma, ()) if can_command or "Mood=Imp" not in one.features]
        for reading in random.sample(choices, min(VARIANT_COUNT, len(choices))):
            yield replace_verb(example, verb, reading.form.capitalize(), reading.features)
        voseo = lemma[:-2] + VOSEO_SUFFIXES.get(lemma[-2:], "")
        if example.treebank == "es" and f"{voseo}\t{lemma}" in lexicon:
            if not verb and lemma in subject_roles and random.random() < 0.5:
                yield _add_vos(replace_verb(example, verb, voseo, VOSEO_FEATURES), subject_roles[lemma])
            else:
                yield replace_verb(example, verb, voseo.capitalize(), VOSEO_FEATURES)


def _collect_paradigms(readings: dict[str, list[Reading]]) -> dict[str, list[Reading]]:
    """Return, by lemma, the forms that can open a main clause. The indicative wins where a form has two readings."""
    paradigms = defaultdict(list)
    for form, options in readings.items():
        for lemma in sorted({option.lemma for option in options}):
            own = [one.features for one in options if one.lemma == lemma and one.features.startswith("Mood")]
            main = [one for one in own if re.match("Mood=(Ind|Cnd)", one)] or [one for one in own if "Mood=Imp" in one]
            # After a third person, the object could be read as the subject.
            if len(main) == 1 and ("Person=3" not in main[0] or "Mood=Imp" in main[0]):
                paradigms[lemma].append(Reading(form, lemma, main[0]))
    return paradigms


def _find_initial_verb(example: Example) -> int | None:
    verb = next((index for index, word in enumerate(example.words) if word.isalpha()), 0)
    finite_verbs = [index for index, features in enumerate(example.features) if "VerbForm=Fin" in features]
    is_plain = not any(re.match("[nc]subj|expl", relation) for relation in example.relations)
    has_dropped_subject = re.match("Mood=.*Person=[12]", example.features[verb])
    return verb if example.verbs and finite_verbs == [verb] and is_plain and has_dropped_subject else None


def replace_verb(example: Example, verb: int, form: str, features: str) -> Example:
    """Return a copy of `example` in which the token `verb` has `form` and `features`."""
    variant = replace(example, words=list(example.words), features=list(example.features))
    variant.words[verb] = form
    variant.features[verb] = features
    return variant


def _collect_subject_roles(examples: Sequence[Example]) -> dict[str, str]:
    """Return, for each verb, a role that it gives to a one-word subject before it."""
    return {
        example.lemmas[1]: target.fillers[0].role
        for example in examples
        for target in example.verbs or ()
        if target.token == 1 and example.relations[0] == "nsubj" and target.fillers and target.fillers[0].right == 0
    }


def _add_vos(example: Example, role: str) -> Example:
    features = "Case=Nom|Number=Sing|Person=2|PronType=Prs"
    subject = Example(example.treebank, ["Vos"], ["PRON"], [features], ["vos"], [0], ["nsubj"], [], [])
    joined = replace(concatenate_examples(subject, example), sentence_starts=[])
    joined.heads[0] = joined.relations.index("ROOT") if "ROOT" in joined.relations else 1
    joined.verbs[0].fillers.append(Filler(role, 0, 0))
    return joined
