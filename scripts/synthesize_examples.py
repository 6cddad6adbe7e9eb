"""Recombines checked examples into short ones that news lacks: questions, notes, commands and joined clauses."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

from inflect_examples import replace_verb
from verb_readings import Reading, analyse_verbs

from mln_srl.training.encoder.augmentation import concatenate_examples, select_tokens
from mln_srl.training.encoder.examples import Example, Filler, Target

MAX_WORD_COUNT = 8
# A verb can replace another if it has this fraction of its occurrences with the same class and core roles.
MIN_VALENCE_FRACTION = 0.25
# Catalan's enclitics are tokens, which its treebank covers.
DATIVES = {"es": ("me", "le", "nos", "les"), "it": ("mi", "gli", "ci")}
ACCUSATIVES = {"es": ("lo", "la", "los", "las", "melo", "sela"), "it": ("lo", "la", "li", "le", "melo", "gliela")}
ACUTE_VOWELS = dict(zip("aeiou", "áéíóú", strict=True))
# The affirmative and the negative conjunction.
COORDINATORS = {"es": ("y", "ni"), "ca": ("i", "ni"), "it": ("e", "né")}
SUBORDINATORS = {
    "es": {"cuando": "argM-tmp", "si": "argM-adv", "porque": "argM-cau"},
    "ca": {"quan": "argM-tmp", "si": "argM-adv", "perquè": "argM-cau"},
    "it": {"quando": "argM-tmp", "se": "argM-adv", "perché": "argM-cau"},
}
# The words that open a question about the object.
INTERROGATIVES = {"es": ("¿", "Qué"), "ca": ("Què",), "it": ("Cosa",)}
# Most names in the checked examples are "Tom", and a rare name before a verb is easily taken for a verb itself.
NAMES = {
    "es": "Ana Luis Marta Juan Elena Pedro Rosa Pablo Clara Diego Sara Mario Laura Hugo Eva Alba Paco Lola Inés Marco",
    "ca": "Anna Pere Marta Joan Núria Jordi Rosa Pau Clara Marc Laia Quim Roser Arnau Eva Alba Oriol Mercè Martí Berta",
    "it": "Anna Luca Marta Marco Elena Paolo Rosa Piero Chiara Dario Sara Mario Laura Ugo Eva Alba Gino Lia Carla",
}
# A form by its lemma and features.
Forms = dict[tuple[str, str], str]
Valence = tuple[str | None, tuple[str, ...]]


def synthesize_examples(
    language: str, examples: Sequence[Example], readings: dict[str, list[Reading]]
) -> Iterator[Example]:
    """Yield new examples in `language` from the simple clauses among `examples`, with the verb forms in `readings`."""
    random = Random(0)
    forms = {(one.lemma, one.features): one.form for options in readings.values() for one in options}
    names = NAMES[language].split()
    short = [_rename_subject(example, random.choice(names)) for example in examples if _is_short_clause(example)]
    yield from _change_tenses(short, forms)
    simple = [example for example in short if _is_simple_clause(example)]
    substituted = list(_substitute_verbs(simple, _collect_valences(examples), forms, random))
    yield from substituted
    yield from _build_intransitives(language, simple + substituted, forms, random)
    yield from filter(None, (_ask_for_object(language, example) for example in short + substituted))
    clauses = [example for example in simple + substituted if "?" not in example.words]
    predicates = [predicate for example in clauses if (predicate := _remove_subject(example))]
    yield from _build_notes(language, predicates, forms, random)
    if language in DATIVES:
        yield from _attach_enclitics(language, predicates, forms, random)
    statements = [example for example in clauses if example.words[-1] == "." and _is_indicative(example)]
    for main in random.sample(statements, len(statements) // 2):
        other = random.choice(predicates)
        verb = other.verbs[0].token
        features = main.features[main.verbs[0].token]
        if form := forms.get((other.lemmas[verb], features)):
            yield _join_clauses(language, main, replace_verb(other, verb, form, features), random)


def _is_short_clause(example: Example) -> bool:
    """Return whether `example` is short, and its root is its only predicate."""
    tokens = [target.token for target in example.verbs or ()]
    return len(example.words) <= MAX_WORD_COUNT and len(tokens) == 1 and example.heads[tokens[0]] == tokens[0]


def _rename_subject(example: Example, name: str) -> Example:
    """Return `example` with `name` as its subject, if that is a name of one word."""
    token = example.relations.index("nsubj") if "nsubj" in example.relations else None
    if token is None or example.tags[token] != "PROPN" or example.tags.count("PROPN") > 1:
        return example
    renamed = replace(example, words=list(example.words), lemmas=list(example.lemmas))
    renamed.words[token] = renamed.lemmas[token] = name
    return renamed


def _is_simple_clause(example: Example) -> bool:
    """Return whether the verb of a short clause is finite, and no preposition or clitic marks a core role."""
    verb, _, fillers = example.verbs[0]
    has_oblique = any(example.tags[one.left] == "ADP" and not one.role.startswith("argM") for one in fillers)
    has_clitic = any(re.match("expl|iobj|obl:arg|[cx]comp", relation) for relation in example.relations)
    is_reflexive = any("Reflex=Yes" in features for features in example.features)
    is_finite = example.features[verb].startswith("Mood") and "AUX" not in example.tags
    return is_finite and not has_oblique and not has_clitic and not is_reflexive


def _is_indicative(example: Example) -> bool:
    return example.features[example.verbs[0].token].startswith("Mood=Ind")


def _get_valence(label: str | None, fillers: Iterable[Filler]) -> Valence:
    """An agent is left out, since it is often a dropped subject."""
    return label, tuple(sorted(one.role for one in fillers if not re.match("argM|arg0-agt", one.role)))


def _collect_valences(examples: Sequence[Example]) -> dict[Valence, list[str]]:
    counts: dict[str, Counter[Valence]] = defaultdict(Counter)
    for example in examples:
        for token, label, fillers in example.verbs or ():
            counts[example.lemmas[token]][_get_valence(label, fillers)] += 1
    lemmas = defaultdict(list)
    for lemma, valences in counts.items():
        for valence, count in valences.items():
            if count > 1 and count >= MIN_VALENCE_FRACTION * valences.total():
                lemmas[valence].append(lemma)
    return lemmas


def _replace_form(example: Example, form: str, features: str) -> Example:
    verb = example.verbs[0].token
    return replace_verb(example, verb, form.capitalize() if example.words[verb].istitle() else form, features)


def _change_tenses(clauses: Sequence[Example], forms: Forms) -> Iterator[Example]:
    """Yield present clauses in the simple past, where some verbs share forms: "fue" is both "ser" and "ir"."""
    for example in clauses:
        verb = example.verbs[0].token
        features = example.features[verb].replace("Tense=Pres", "Tense=Past")
        if features != example.features[verb] and (form := forms.get((example.lemmas[verb], features))):
            yield _replace_form(example, form, features)


def _ask_for_object(language: str, example: Example) -> Example | None:
    """Turn subject, verb and object into a question about the object, with the subject after the verb."""
    verb, _, fillers = example.verbs[0]
    subject = next((one for one in fillers if one.role == "arg0-agt" and one.left == 0 and one.right < verb), None)
    patient = next((one for one in fillers if one.role == "arg1-pat" and one.left == verb + 1), None)
    if not subject or not patient or example.words[-1] != "." or example.relations.count("obj") != 1:
        return None
    indexes = [*range(subject.right + 1, verb + 1), *range(subject.right + 1)]
    indexes += range(patient.right + 1, len(example.words) - 1)
    if example.tags[0] == "PRON" or any(example.heads[index] not in indexes for index in indexes):
        return None
    clause = _keep_tokens(example, indexes)
    start = indexes.index(0)
    clause.words[start] = clause.words[start] if clause.tags[start] == "PROPN" else clause.words[start].lower()
    *marks, pronoun = INTERROGATIVES[language]
    parts = [_build_word(language, mark, "PUNCT", "punct") for mark in marks]
    parts += [replace(_build_word(language, pronoun, "PRON", "obj"), features=["Number=Sing|PronType=Int"]), clause]
    parts.append(_build_word(language, "?", "PUNCT", "punct"))
    clause_index = len(marks) + 1
    question = _concatenate_parts(parts, {index: clause_index for index in range(len(parts)) if index != clause_index})
    question.verbs[0].fillers.append(Filler(patient.role, len(marks), len(marks)))
    return question


def _build_intransitives(language: str, clauses: Sequence[Example], forms: Forms, random: Random) -> Iterator[Example]:
    """Yield a name and a present verb, for each clause whose only core argument is its subject."""
    features = "Mood=Ind|Number=Sing|Person=3|Tense=Pres|VerbForm=Fin"
    for example in clauses:
        verb, label, fillers = example.verbs[0]
        core = [one for one in fillers if not one.role.startswith("argM")]
        form = forms.get((example.lemmas[verb], features))
        if form and len(core) == 1 and "nsubj" in example.relations[core[0].left : core[0].right + 1]:
            name = random.choice(NAMES[language].split())
            yield Example(
                language,
                [name, form, "."],
                ["PROPN", "VERB", "PUNCT"],
                ["", features, ""],
                [name, example.lemmas[verb], "."],
                [1, 1, 1],
                ["nsubj", "ROOT", "punct"],
                [Target(1, label, [Filler(core[0].role, 0, 0)])],
            )


def _build_notes(language: str, predicates: Sequence[Example], forms: Forms, random: Random) -> Iterator[Example]:
    """Yield a present verb with a bare object, as in advertisements and clinical notes: "Vendo piso."."""
    for example in predicates:
        _, label, fillers = example.verbs[0]
        features = f"Mood=Ind|Number=Sing|Person={random.choice('113')}|Tense=Pres|VerbForm=Fin"
        form = forms.get((example.lemmas[0], features))
        if form and label[0] == "A" and example.relations[1:3] == ["det", "obj"] and 1 not in example.heads:
            bare = [one._replace(left=2) if one.left == 1 else one for one in fillers]
            note = replace(example, verbs=[example.verbs[0]._replace(fillers=bare)])
            note = replace_verb(_keep_tokens(note, [0, *range(2, len(note.words))]), 0, form.capitalize(), features)
            yield _concatenate_parts([note, _build_word(language, ".", "PUNCT", "punct")], {1: 0})


def _substitute_verbs(
    clauses: Sequence[Example], lemmas: dict[Valence, list[str]], forms: Forms, random: Random
) -> Iterator[Example]:
    for example in clauses:
        verb, label, fillers = example.verbs[0]
        # Class C mixes copulas with verbs of possession, whose complements have different relations.
        options = [] if label[0] == "C" else lemmas.get(_get_valence(label, fillers), [])
        for lemma in random.sample(options, min(2, len(options))):
            if form := forms.get((lemma, example.features[verb])):
                variant = _replace_form(example, form, example.features[verb])
                yield replace(variant, lemmas=[*example.lemmas[:verb], lemma, *example.lemmas[verb + 1 :]])


def _keep_tokens(example: Example, indexes: Sequence[int]) -> Example:
    """Return the tokens `indexes` of a simple clause, which must include the verb and the head of each."""
    target = example.verbs[0]
    fillers = [one for one in target.fillers if one.left in indexes and one.right in indexes]
    pruned = replace(example, verbs=[target._replace(fillers=fillers)], nouns=None)
    return select_tokens(pruned, indexes, lambda index: indexes.index(index) if index in indexes else 0)


def _remove_subject(example: Example) -> Example | None:
    """Return the verb and what follows it, without final punctuation, or None if that is not the whole predicate."""
    verb = example.verbs[0].token
    indexes = range(verb, len(example.words) - (example.tags[-1] == "PUNCT"))
    is_complete = "obj" not in example.relations[:verb] and all(example.heads[index] in indexes for index in indexes)
    has_subject = any(relation.startswith("nsubj") for relation in example.relations[verb:])
    return _keep_tokens(example, indexes) if is_complete and not has_subject else None


def _attach_enclitics(language: str, predicates: Sequence[Example], forms: Forms, random: Random) -> Iterator[Example]:
    """Yield commands with a dative before their object, or an accusative instead of it."""
    imperatives = defaultdict(list)
    for (lemma, features), form in forms.items():
        if re.match("Mood=Imp.Number=Sing|Mood=Imp.*Person=[23]", features):
            imperatives[lemma].append(form)
    commands = []
    for example in predicates:
        _, label, fillers = example.verbs[0]
        objects = [one for one in fillers if one.role == "arg1-pat"]
        if label[0] == "A" and objects and example.lemmas[0] in imperatives:
            host = random.choice(imperatives[example.lemmas[0]])
            commands.append((example, host + random.choice(DATIVES[language])))
            others = [index for index in range(len(example.words)) if not objects[0].left <= index <= objects[0].right]
            if random.random() < 0.3 and 0 in others and all(example.heads[index] in others for index in others):
                commands.append((_keep_tokens(example, others), host + random.choice(ACCUSATIVES[language])))
    # The analyser knows which vowel takes an accent.
    readings = analyse_verbs(language, [spelling for _, form in commands for spelling in _list_spellings(form)])
    for example, form in commands:
        options = [one for spelling in _list_spellings(form) for one in readings.get(spelling, ())]
        if valid := [one for one in options if one.lemma == example.lemmas[0] and "Enclitic" in one.features]:
            command = replace_verb(example, 0, valid[0].form.capitalize(), valid[0].features)
            yield _concatenate_parts([command, _build_word(language, ".", "PUNCT", "punct")], {1: 0})


def _list_spellings(form: str) -> list[str]:
    vowels = [index for index, letter in enumerate(form) if letter in ACUTE_VOWELS]
    return [form, *(form[:index] + ACUTE_VOWELS[form[index]] + form[index + 1 :] for index in vowels)]


def _build_word(language: str, word: str, tag: str, relation: str) -> Example:
    return Example(language, [word], [tag], [""], [word.lower()], [0], [relation], [])


def _concatenate_parts(parts: Sequence[Example], governors: dict[int, int]) -> Example:
    """Join `parts`, and attach the root of each part in `governors` to the root of the part that it maps to."""
    joined = parts[0]
    for part in parts[1:]:
        joined = concatenate_examples(joined, part)
    roots = [index for index, head in enumerate(joined.heads) if index == head]
    for part_index, governor in governors.items():
        joined.heads[roots[part_index]] = roots[governor]
    return replace(joined, sentence_starts=[])


def _join_clauses(language: str, main: Example, other: Example, random: Random) -> Example:
    """Return the statement `main` with the predicate `other` as a conjunct or as an adverbial clause."""
    main = _keep_tokens(main, range(len(main.words) - 1))
    full_stop = _build_word(language, ".", "PUNCT", "punct")
    is_negative = any(word.lower() in ("no", "non") for word in main.words[: main.verbs[0].token])
    if is_negative or random.random() < 0.4:
        conjunction = _build_word(language, COORDINATORS[language][is_negative], "CCONJ", "cc")
        conjunct = replace(other, relations=["conj", *other.relations[1:]])
        return _concatenate_parts([main, conjunction, conjunct, full_stop], {1: 2, 2: 0, 3: 0})
    word, role = random.choice(list(SUBORDINATORS[language].items()))
    clause = replace(other, relations=["advcl", *other.relations[1:]])
    if random.random() < 0.5:
        parts = [main, _build_word(language, word, "SCONJ", "mark"), clause, full_stop]
        joined = _concatenate_parts(parts, {1: 2, 2: 0, 3: 0})
        joined.verbs[0].fillers.append(Filler(role, len(main.words), len(joined.words) - 2))
        return joined
    main.words[0] = main.words[0] if main.tags[0] == "PROPN" else main.words[0].lower()
    comma = _build_word(language, ",", "PUNCT", "punct")
    parts = [_build_word(language, word.capitalize(), "SCONJ", "mark"), clause, comma, main, full_stop]
    joined = _concatenate_parts(parts, {0: 1, 1: 3, 2: 1, 4: 3})
    joined.verbs[1].fillers.append(Filler(role, 0, len(clause.words)))
    return joined
