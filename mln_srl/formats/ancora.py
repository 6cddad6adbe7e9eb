"""AnCora's own XML: constituents with roles (`arg`, `tem`), verbs with classes (`lss`), and deverbal nouns."""

from collections.abc import Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element

from mln_srl.document import Argument, Frame, Sentence, Span, Token
from mln_srl.formats import ancora_syntax

CLAUSES = {"S", "sentence"}
VERB_GROUPS = {"grup.verb", "infinitiu", "gerundi", "participi"}
# For each phrase category, the categories of the children that may head it, in order of priority.
HEAD_CATEGORIES = {
    "sn": [{"grup.nom"}, {"sn"}],
    "grup.nom": [{"n", "p", "w", "z", "grup.nom"}],
    "sa": [{"grup.a"}, {"sa"}],
    "s.a": [{"grup.a"}, {"s.a"}],
    "sadv": [{"grup.adv"}, {"sadv"}],
    "S": [VERB_GROUPS, CLAUSES],
    "sentence": [VERB_GROUPS, CLAUSES],
}
FUNCTION_WORDS = {"f", "prep", "conj", "spec", "neg"}


def read_ancora(article: Element, name: str, syntax: bool) -> Iterator[Sentence]:
    """Yield the sentences of `article`, with `name` as their source and, if `syntax` is true, their dependency trees.

    A deverbal noun is a frame whose `pos` is "NOUN" and whose `name` is None.
    """
    for tree in article.iter("sentence"):
        forms = {leaf: word for leaf in tree.iter() if (word := leaf.get("wd", "").replace("_", " ").strip())}
        if forms:
            text, word_spans = ancora_syntax.detokenize_words(list(forms.values()))
            spans = dict(zip(forms, word_spans, strict=True))
            yield Sentence(name, 0, text, list(_iter_frames(tree, spans)), _build_tokens(tree, spans) if syntax else [])


def _iter_frames(tree: Element, spans: Mapping[Element, Span]) -> Iterator[Frame]:
    parents = {child: parent for parent in tree.iter() for child in parent}
    for leaf, span in spans.items():
        if verb_class := leaf.get("lss"):
            # The arguments are the siblings of the whole verb group, which includes the auxiliaries.
            clause = parents.get(leaf, tree)
            while clause.tag not in CLAUSES:
                clause = parents[clause]
            arguments = list(_iter_arguments(clause, span, spans))
            yield Frame(span, leaf.get("lem", ""), verb_class.partition(".")[0].upper(), arguments)
        # A noun that has a role itself, such as "oferta", denotes a participant of the event and not the event.
        elif leaf.tag == "n" and leaf.get("origin") == "deverbal" and not leaf.get("arg"):
            # Complements are siblings of the noun, and a possessive is a sibling of its group.
            group = parents.get(leaf, tree)
            phrase = parents.get(group, tree)
            constituents = [*phrase, *group] if phrase.tag == "sn" else [*group]
            arguments = sorted(_iter_arguments(constituents, span, spans), key=lambda argument: argument.span.start)
            yield Frame(span, leaf.get("lem", ""), None, arguments, pos="NOUN")


def _iter_arguments(
    constituents: Iterable[Element], predicate: Span, spans: Mapping[Element, Span]
) -> Iterator[Argument]:
    for constituent in constituents:
        if not constituent.get("arg"):
            continue
        # Edge punctuation is excluded. A dropped subject has no words.
        words = [spans[leaf] for leaf in constituent.iter() if leaf in spans and leaf.tag != "f"]
        if words and not words[0].start <= predicate.start < words[-1].end:
            role = "-".join(filter(None, (constituent.get("arg"), constituent.get("tem"))))
            yield Argument(role, Span(words[0].start, words[-1].end))


def _build_tokens(tree: Element, spans: Mapping[Element, Span]) -> list[Token]:
    """Convert constituents to dependencies between their heads, so that a verb's siblings become its dependents."""
    leaves = list(spans)
    tags = [ancora_syntax.convert_tag(leaf.tag, leaf.attrib) for leaf in leaves]
    heads = list(range(len(leaves)))
    labels = ["ROOT"] * len(leaves)
    head_indices = {leaf: index for index, leaf in enumerate(leaves)}
    # In reverse document order, children precede their parent.
    for node in reversed(list(tree.iter())):
        children = [child for child in node if child in head_indices]
        if node in spans or not children:
            continue
        if node.tag in VERB_GROUPS:
            head_child = max(
                reversed(children),
                key=lambda child: (bool(leaves[head_indices[child]].get("lss")), tags[head_indices[child]] == "VERB"),
            )
        else:
            priorities = HEAD_CATEGORIES.get(node.tag, [])
            candidates = (child for categories in priorities for child in children if child.tag in categories)
            head_child = next(candidates, min(children, key=lambda child: child.tag in FUNCTION_WORDS))
        head_indices[node] = head = head_indices[head_child]
        for child in children:
            if child is not head_child:
                dependent = head_indices[child]
                heads[dependent] = head
                labels[dependent] = _select_relation(node, child, head_child, tags[dependent], tags[head])
    return [
        Token(
            span.start,
            span.end,
            leaf.get("lem", "").replace("_", " "),
            pos,
            ancora_syntax.convert_morphology(leaf.tag, leaf.attrib),
            label,
            head,
        )
        for (leaf, span), pos, label, head in zip(spans.items(), tags, labels, heads, strict=True)
    ]


def _select_relation(parent: Element, child: Element, head_child: Element, pos: str, head_pos: str) -> str:
    if parent.tag in VERB_GROUPS and pos in ("VERB", "ADP", "SCONJ"):
        return "aux"
    if child.tag == "prep":
        return "case"
    if child.tag == head_child.tag and not child.get("func") and len(child):
        return "conj"
    return ancora_syntax.convert_relation(child.get("func", child.tag), pos, head_pos)
