"""Checks the initial network's labels against independent evidence, and writes the examples of the final stage.

    python scripts/check_encoder_labels.py WORK

Roles are dropped from a sentence where they contradict its tree or its translation. A sentence without a gold tree is
dropped where the verb lexicon or agreement contradicts its parse, and its finite verbs take the features of Apertium's
analyser. Translations of English commands become imperative. Short sentences are inflected for other persons, and
recombined.
"""

import argparse
import gc
import re
from pathlib import Path

from inflect_examples import inflect_verbs
from synthesize_examples import synthesize_examples
from verb_readings import ANALYSERS, Reading, analyse_verbs

from mln_srl.runtime.progress import print_message
from mln_srl.training.encoder.examples import Example, read_examples, write_examples

# The sources with gold trees and predicted roles.
TREEBANK_SOURCES = ("it-treebanks", "it-parlamint")
# The prefixes of the roles that a dependent with each relation cannot have.
EXCLUDED_ROLES = {"nsubj": ("argM",), "nsubj:pass": ("argM", "arg0"), "obj": ("argM", "arg0")}


def agrees_with_tree(example: Example) -> bool:
    """Return whether each nominal subject and object of a verb has a core role, and no such object is an agent."""
    fillers = {target.token: target.fillers for target in example.verbs or ()}
    return all(
        any(
            filler.left <= token <= filler.right and not filler.role.startswith(EXCLUDED_ROLES[relation])
            for filler in fillers[head]
        )
        for token, (head, relation, tag) in enumerate(zip(example.heads, example.relations, example.tags, strict=True))
        if relation in EXCLUDED_ROLES and head in fillers and tag in ("NOUN", "PROPN")
    )


def has_subject_agreement(example: Example) -> bool:
    """Return whether no imperative, and no verb in the first or second person, has a noun as its subject."""
    return not any(
        relation == "nsubj" and tag in ("NOUN", "PROPN") and re.search("Person=[12]|Mood=Imp", example.features[head])
        for head, relation, tag in zip(example.heads, example.relations, example.tags, strict=True)
    )


def add_verb_forms(example: Example) -> None:
    """Add the feature VerbForm, which some Italian treebanks omit."""
    for token, features in enumerate(example.features or ()):
        if example.tags[token] in ("VERB", "AUX") and "VerbForm" not in features:
            is_participle = re.search("Gender|Number|Tense", features)
            nonfinite = "Part" if is_participle else "Ger" if re.search("[ae]ndo", example.words[token][2:]) else "Inf"
            verb_form = "Fin" if re.search("Mood|Person", features) else nonfinite
            example.features[token] = f"{features}|VerbForm={verb_form}".lstrip("|")


def correct_verbs(example: Example, readings: dict[str, list[Reading]], lexicon: set[str], is_command: bool) -> bool:
    """Give each finite verb its closest reading. Return whether `lexicon` and `readings` confirm the parse.

    If `is_command`, the first verb must have an imperative reading, and takes it.
    """
    verbs = [token for token, tag in enumerate(example.tags or ()) if tag in ("VERB", "AUX")]
    for token in verbs:
        form, lemma, predicted = example.words[token].lower(), example.lemmas[token], example.features[token]
        options = [reading.features for reading in readings.get(form, ()) if reading.lemma == lemma]
        if is_command and token == verbs[0]:
            options = [features for features in options if "Mood=Imp" in features]
        elif "VerbForm=Fin" not in predicted:
            if "Enclitic" not in predicted and f"{form}\t{lemma}" not in lexicon:
                return False
            continue
        if not options:
            return False
        values = set(predicted.split("|"))
        example.features[token] = min(options, key=lambda features: len(values ^ set(features.split("|"))))
    has_one_root = bool(verbs) and sum(head == token for token, head in enumerate(example.heads)) == 1
    return has_one_root and has_subject_agreement(example)


def list_slots(example: Example) -> list[list[str]]:
    return [sorted(filler.role[:4] for filler in target.fillers) for target in example.verbs or ()]


def contradicts_translation(example: Example, translation: Example) -> bool:
    """Only sentences with the same numbers of predicates and arguments are comparable."""
    ours, theirs = list_slots(example), list_slots(translation)
    return list(map(len, ours)) == list(map(len, theirs)) and ours != theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    gc.disable()
    labelled, checked = options.work / "encoder/labelled", options.work / "encoder/checked"
    sources = {path.name.removesuffix(".jsonl.xz"): read_examples(path) for path in sorted(labelled.iterdir())}
    for example in (example for examples in sources.values() for example in examples if example.tags):
        add_verb_forms(example)
        example.verbs = example.verbs if agrees_with_tree(example) else None
    commands = {tuple(example.words) for example in read_examples(options.work / "encoder/gold/it-commands.jsonl.xz")}
    for italian, spanish in zip(sources["it-parallel"], sources["es-parallel"], strict=True):
        if tuple(italian.words) in commands:
            commands.add(tuple(spanish.words))
        if contradicts_translation(italian, spanish):
            italian.verbs = spanish.verbs = None
    for language in ANALYSERS:
        names = [name for name in sources if name.startswith(language) and name not in TREEBANK_SOURCES]
        examples = [example for name in names for example in sources[name] if example.tags]
        lemmas = {lemma for example in examples for lemma in example.lemmas}
        lexicon = set((options.work / f"verb-forms-{language}.tsv").read_text(encoding="utf-8").splitlines())
        forms = [form for form, lemma in (line.split("\t") for line in lexicon) if lemma in lemmas]
        readings = analyse_verbs(language, forms + [word.lower() for example in examples for word in example.words])
        for name in names:
            sources[name] = [
                one for one in sources[name] if correct_verbs(one, readings, lexicon, tuple(one.words) in commands)
            ]
        examples = [example for name in names for example in sources[name]]
        sources[f"{language}-inflected"] = list(inflect_verbs(examples, readings, lexicon))
        sources[f"{language}-synthetic"] = list(synthesize_examples(language, examples, readings))
    checked.mkdir(exist_ok=True)
    for name, examples in sources.items():
        write_examples(checked / f"{name}.jsonl.xz", examples)
        rejected_count = sum(example.verbs is None for example in examples)
        print_message(f"{name}: {len(examples):,} sentences, {rejected_count:,} without roles")


if __name__ == "__main__":
    main()
