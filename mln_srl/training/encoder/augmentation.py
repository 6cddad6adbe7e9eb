"""Random changes that make edited text look like chat, headlines and unsplit paragraphs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from mln_srl.encoder.lemma_rules import remove_accents
from mln_srl.training.encoder.examples import TARGET_LAYERS, TOKEN_LAYERS, Example, Target

LOWER_CASE_RATE = 0.08
UPPER_CASE_WORD_RATE = 0.02
NO_ACCENTS_RATE = 0.06
APOSTROPHE_ACCENT_RATE = 0.05
NO_PUNCTUATION_RATE = 0.08
ABBREVIATION_RATE = 0.05
DROPPED_SUBJECT_RATE = 0.12
OPTIONAL_PUNCTUATION = (".", "¿", "¡", "!")


def augment_example(example: Example, random: Random) -> Example:
    """Return `example` with random changes of spelling and punctuation."""
    if random.random() < DROPPED_SUBJECT_RATE:
        example = _drop_subject(example)
    words = example.words
    if random.random() < LOWER_CASE_RATE:
        words = [word.lower() for word in words]
    if random.random() < NO_ACCENTS_RATE:
        words = list(map(remove_accents, words))
    elif random.random() < APOSTROPHE_ACCENT_RATE:
        words = [word[:-1] + remove_accents(word[-1]) + "'" if word[-1] in "àèéìòùÈ" else word for word in words]
    if random.random() < UPPER_CASE_WORD_RATE:
        index = random.randrange(len(words))
        words = [*words[:index], words[index].upper(), *words[index + 1 :]]
    example = replace(example, words=words)
    if random.random() < NO_PUNCTUATION_RATE:
        example = _remove_edge_punctuation(example)
    if random.random() < ABBREVIATION_RATE:
        example = _abbreviate_noun(example, random)
    return example


def concatenate_examples(first: Example, second: Example) -> Example:
    """Return one example of two sentences, with the layers that both have."""
    offset = len(first.words)
    second = _renumber_tokens(second, lambda index: index + offset)
    joined = Example(first.treebank, first.words + second.words, sentence_starts=[offset])
    for name in (*TOKEN_LAYERS, *TARGET_LAYERS):
        if getattr(first, name) is not None and getattr(second, name) is not None:
            setattr(joined, name, getattr(first, name) + getattr(second, name))
    return joined


def _renumber_tokens(example: Example, renumber: Callable[[int], int]) -> Example:
    def renumber_target(target: Target) -> Target:
        fillers = [
            filler._replace(left=renumber(filler.left), right=renumber(filler.right)) for filler in target.fillers
        ]
        return Target(renumber(target.token), target.label, fillers)

    renumbered = replace(example, heads=example.heads and list(map(renumber, example.heads)))
    for name in TARGET_LAYERS:
        if targets := getattr(example, name):
            setattr(renumbered, name, list(map(renumber_target, targets)))
    return renumbered


def select_tokens(example: Example, indexes: Sequence[int], renumber: Callable[[int], int]) -> Example:
    """Return the tokens `indexes` of `example`, with each reference to a token mapped by `renumber`."""
    selected = _renumber_tokens(example, renumber)
    for name in ("words", *TOKEN_LAYERS):
        if layer := getattr(selected, name):
            setattr(selected, name, [layer[index] for index in indexes])
    return selected


def _remove_edge_punctuation(example: Example) -> Example:
    words = example.words
    first = 1 if words[0] in OPTIONAL_PUNCTUATION else 0
    last = len(words) - (2 if words[-1] in OPTIONAL_PUNCTUATION else 1)
    if first > last:
        return example
    return select_tokens(example, range(first, last + 1), lambda index: min(max(index, first), last) - first)


def _drop_subject(example: Example) -> Example:
    """Remove a subject that opens the sentence, so that a capitalized verb opens it."""
    heads = example.heads
    tags = example.tags or []
    verb = next((index for index, tag in enumerate(tags) if tag in ("VERB", "AUX")), 0)
    if not heads or not example.relations or not verb or "PUNCT" in tags[:verb]:
        return example
    crossing = [index for index, head in enumerate(heads) if (index < verb) != (head < verb)]
    if len(crossing) != 1 or crossing[0] >= verb or not example.relations[crossing[0]].startswith("nsubj"):
        return example
    pruned = replace(example)
    for name in TARGET_LAYERS:
        if targets := getattr(example, name):
            kept = [
                target._replace(fillers=[filler for filler in target.fillers if filler.right >= verb])
                for target in targets
                if target.token >= verb
            ]
            setattr(pruned, name, kept)
    pruned = select_tokens(pruned, range(verb, len(heads)), lambda index: max(index - verb, 0))
    pruned.words[0] = pruned.words[0].capitalize()
    return pruned


def _abbreviate_noun(example: Example, random: Random) -> Example:
    """Shorten a noun before a name or number, and add a full stop that ends no sentence."""
    tags = example.tags or []
    nouns = [index for index in range(len(tags) - 1) if tags[index] == "NOUN" and tags[index + 1] in ("PROPN", "NUM")]
    if not nouns:
        return example
    noun = random.choice(nouns)
    indexes = [*range(noun + 1), *range(noun, len(tags))]
    changed = select_tokens(example, indexes, lambda index: index + 1 if index > noun else index)
    stem = example.words[noun][: random.randint(2, 4)]
    changed.words[noun : noun + 2] = random.choice((stem, stem.title())), "."
    for name, value in zip(TOKEN_LAYERS, ("PUNCT", "", ".", noun, "punct"), strict=True):
        if layer := getattr(changed, name):
            layer[noun + 1] = value
    return changed
