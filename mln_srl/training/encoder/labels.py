"""The label inventory of a new encoder."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from mln_srl.encoder.config import Labels
from mln_srl.encoder.lemma_rules import derive_lemma_rule, remove_accents
from mln_srl.training.encoder.examples import Example

# Rarer feature values, relations and lemma rules get no output.
MIN_LABEL_COUNT = 3


def collect_labels(
    examples: Iterable[Example],
    treebanks: Sequence[str],
    verb_classes: Iterable[str],
    roles: Iterable[str],
    elements: Mapping[str, Iterable[str]],
) -> Labels:
    """Return the syntactic labels that occur in `examples`, with AnCora's `roles` and each frame's `elements`."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in ("tags", "features", "relations", "lemma_rules")}
    for example in examples:
        counts["tags"].update(example.tags or ())
        counts["relations"].update(example.relations or ())
        counts["features"].update("|".join(example.features or ()).split("|"))
        for word, lemma in zip(example.words, example.lemmas or (), strict=False):
            if lemma:
                counts["lemma_rules"].update({derive_lemma_rule(form, lemma) for form in (word, remove_accents(word))})
    frequent = {
        name: sorted(label for label, count in counter.items() if label and count >= MIN_LABEL_COUNT)
        for name, counter in counts.items()
    }
    features: dict[str, list[str]] = {}
    for name, value in (feature.split("=", 1) for feature in frequent["features"]):
        features.setdefault(name, [""]).append(value)
    frame_roles = [["", *names] for names in (roles, *elements.values())]
    all_roles = list(dict.fromkeys(name for names in frame_roles for name in names))
    indexes = {name: index for index, name in enumerate(all_roles)}
    return Labels(
        treebanks=list(treebanks),
        tags=frequent["tags"],
        features=features,
        lemma_rules=frequent["lemma_rules"],
        relations=frequent["relations"],
        verb_classes=list(verb_classes),
        frames=["", *elements],
        roles=all_roles,
        frame_roles=[[indexes[name] for name in names] for names in frame_roles],
    )
