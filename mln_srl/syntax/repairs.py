"""Repairs analyses that are ungrammatical, whatever the parser's confidence."""

from dataclasses import replace

from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.parse import Parse, parse_morphology

NOUNS = ("NOUN", "PROPN")


def repair_parse(parse: Parse, lexicon: VerbLexicon) -> Parse:
    """Return `parse` with the verb lemmas of `lexicon`, and with its clitics and fronted objects reattached."""
    # Each step builds a new parse, because a parse caches what it derives from its columns.
    return _relabel_fronted_objects(_attach_separated_enclitics(_lemmatize_verbs(parse, lexicon)))


def _lemmatize_verbs(parse: Parse, lexicon: VerbLexicon) -> Parse:
    """A verb that equals its own lemma is an infinitive."""
    lemmas = list(parse.lemma)
    morphology = list(parse.morphology)
    endings = tuple(lexicon.language.infinitive_endings)
    for token, verb_form in enumerate(parse.verb_form):
        if verb_form == "Part" or parse.pos[token] in ("VERB", "AUX"):
            form = parse.form[token]
            lemmas[token] = lexicon.lemmatize(form, lemmas[token])
            if verb_form == "Fin" and lemmas[token] == form and form.endswith(endings):
                morphology[token] = "VerbForm=Inf"
    return replace(parse, lemma=lemmas, morphology=morphology)


def _attach_separated_enclitics(parse: Parse) -> Parse:
    """A clitic is no determiner. One that follows a verb as a separate word is that verb's object."""
    heads = parse.head.copy()
    labels = list(parse.label)
    for token, label in enumerate(parse.label[1:], 1):
        if label in ("det", "fixed") and "Clitic=Yes" in parse.morphology[token] and parse.pos[token - 1] == "VERB":
            start, end = parse.get_token_range(parse.sentence[token])
            if token > start and token not in heads[start:end]:
                heads[token] = token - 1
                labels[token] = "obj" if parse_morphology(parse.morphology[token]).get("Person") == "3" else "iobj"
    return replace(parse, head=heads, label=labels)


def _relabel_fronted_objects(parse: Parse) -> Parse:
    """A verb has one direct object. In "les factures les revisa el comptable", the clitic doubles that noun."""
    labels = list(parse.label)
    for token, label in enumerate(labels):
        is_proclitic = label in ("obj", "iobj") and parse.pos[token] == "PRON" and token < parse.head[token]
        if is_proclitic and (nouns := _find_object_and_subject(parse, labels, token)):
            labels[token] = labels[nouns[0]] = "obj"
            labels[nouns[1]] = "nsubj"
    return replace(parse, label=labels)


def _find_object_and_subject(parse: Parse, labels: list[str], clitic: int) -> list[int]:
    """Return the fronted noun that `clitic` doubles and the noun after the verb, or an empty list."""
    features = parse_morphology(parse.morphology[clitic])
    is_third_person = features.get("Person") == "3" and features.get("PronType") == "Prs"
    if not is_third_person or features.get("Case") == "Dat" or "Reflex" in features:
        return []
    verb = int(parse.head[clitic])
    children = parse.children
    nouns = [
        child
        for child in children[verb]
        if (parse.pos[child] in NOUNS or any(labels[grandchild] == "det" for grandchild in children[child]))
        and labels[child] in ("nsubj", "obj")
        and all(labels[grandchild] != "case" for grandchild in children[child])
    ]
    if len(nouns) != 2 or nouns[0] >= clitic or nouns[1] <= verb:
        return []
    if labels[clitic] == "obj":
        noun_features = parse_morphology(parse.morphology[nouns[0]])
        agrees = all(noun_features.get(name) == features[name] for name in ("Number", "Gender") if name in features)
        return nouns if agrees else []
    # The clitic may also be a singular dative. A plural noun before a singular verb is no subject in either case.
    numbers = [parse_morphology(parse.morphology[token]).get("Number") for token in (nouns[0], verb, nouns[1])]
    return nouns if numbers == ["Plur", "Sing", "Sing"] else []
