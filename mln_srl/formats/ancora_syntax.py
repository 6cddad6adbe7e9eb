"""AnCora's syntax in the terms of Universal Dependencies, so that one set of facts serves its trees and spaCy's.

Content words are heads. A syntactic function is retained as the subtype of a relation: `obl:creg`, `xcomp:atr`.
"""

from collections.abc import Mapping, Sequence

from mln_srl.document import Span

FUNCTIONS = {
    "suj": "nsubj",
    "cd": "obj:cd",
    "ci": "iobj",
    "creg": "obl:creg",
    "cag": "obl:cag",
    "cc": "obl:cc",
    "atr": "xcomp:atr",
    "cpred": "xcomp:cpred",
    "mod": "advmod:mod",
    "ao": "parataxis:ao",
    "et": "discourse:et",
    "voc": "vocative",
    "pass": "expl:pass",
    "impers": "expl:impers",
    "morfema.pronominal": "expl:pv",
    "morfema.verbal": "expl",
}
TAGS = {
    "a": "ADJ",
    "c": "SCONJ",
    "d": "DET",
    "f": "PUNCT",
    "i": "INTJ",
    "n": "NOUN",
    "p": "PRON",
    "r": "ADV",
    "s": "ADP",
    "v": "VERB",
    "w": "NOUN",
    "z": "NUM",
}
TAGS_BY_TYPE = {("n", "proper"): "PROPN", ("c", "coordinating"): "CCONJ"}
# The relation of a word that has no function, by its tag.
RELATIONS = {
    "ADJ": "amod",
    "ADP": "case",
    "ADV": "advmod",
    "CCONJ": "cc",
    "DET": "det",
    "NUM": "nummod",
    "PUNCT": "punct",
    "SCONJ": "mark",
    "VERB": "acl",
}
MORPHOLOGY = {
    "case=accusative": "Case=Acc",
    "case=dative": "Case=Dat",
    "gen=f": "Gender=Fem",
    "gen=m": "Gender=Masc",
    "mood=gerund": "VerbForm=Ger",
    "mood=imperative": "Mood=Imp|VerbForm=Fin",
    "mood=indicative": "Mood=Ind|VerbForm=Fin",
    "mood=infinitive": "VerbForm=Inf",
    "mood=participle": "VerbForm=Part",
    "mood=pastparticiple": "VerbForm=Part",
    "mood=subjunctive": "Mood=Sub|VerbForm=Fin",
    "num=p": "Number=Plur",
    "num=s": "Number=Sing",
    "person=1": "Person=1",
    "person=2": "Person=2",
    "person=3": "Person=3",
    "posfunction=participle": "VerbForm=Part",
    "postype=demonstrative": "PronType=Dem",
    "postype=indefinite": "PronType=Ind",
    "postype=interrogative": "PronType=Int",
    "postype=negative": "Polarity=Neg",
    "postype=personal": "PronType=Prs",
    "postype=relative": "PronType=Rel",
}
NO_SPACE_BEFORE = {",", ".", ";", ":", "!", "?", ")", "]", "...", "%"}
NO_SPACE_AFTER = {"(", "[", "¿", "¡"}


def convert_tag(category: str, attributes: Mapping[str, str]) -> str:
    """Return the UD tag of a word with the AnCora `category` and `attributes`, or "X" if it has none."""
    return TAGS_BY_TYPE.get((category, attributes.get("postype", ""))) or TAGS.get(category[:1], "X")


def convert_morphology(category: str, attributes: Mapping[str, str]) -> str:
    """Return the UD features of a word with the AnCora `category` and `attributes`, joined by "|"."""
    features = [MORPHOLOGY[pair] for name, value in attributes.items() if (pair := f"{name}={value}") in MORPHOLOGY]
    if category == "w":
        features.append("AdvType=Tim")
    return "|".join(sorted(set(features)))


def convert_relation(function: str, pos: str, head_pos: str) -> str:
    """Return the UD relation of a phrase from its AnCora `function`, or else from `pos` and its parent's `head_pos`."""
    if function in FUNCTIONS:
        return FUNCTIONS[function]
    return "conj" if pos == head_pos == "VERB" else RELATIONS.get(pos, "nmod")


def detokenize_words(words: Sequence[str]) -> tuple[str, list[Span]]:
    """Return `words` joined with conventional spacing, and the span of each word in that text."""
    text = ""
    spans = []
    omit_space = True
    in_quotation = False
    for word in words:
        is_closing = (
            word in NO_SPACE_BEFORE or (word == '"' and in_quotation) or (word[0] in "-'" and word[1:].isalpha())
        )
        text += "" if omit_space or is_closing else " "
        spans.append(Span(len(text), len(text) + len(word)))
        text += word
        in_quotation ^= word == '"'
        omit_space = (
            word in NO_SPACE_AFTER or (word == '"' and in_quotation) or (word[-1] == "'" and word[:-1].isalpha())
        )
    return text, spans
