"""TIGER/SALSA XML: constituent trees, with frames and their elements on the nodes."""

from collections.abc import Collection, Iterator, Sequence
from xml.etree.ElementTree import Element

from mln_srl.document import Argument, Frame, Sentence, Span
from mln_srl.errors import UserError
from mln_srl.formats.ancora_syntax import detokenize_words


def read_salsa(corpus: Element, name: str, _syntax: bool) -> Iterator[Sentence]:
    """Yield the sentences of `corpus`, the root element of the file `name`.

    SALSA allows a role in an adjacent sentence. Such a role is skipped, as no labeller of sentences can find it.
    Raises `UserError` for a reference to a node that the corpus does not have.
    """
    node_ids = {node.get("id") for tag in ("t", "nt", "part") for node in corpus.iter(tag)}
    for tree in corpus.iter("s"):
        if terminals := [terminal for terminal in tree.iter("t") if terminal.get("word", "").strip()]:
            yield _read_sentence(tree, terminals, node_ids, name)


def _read_sentence(
    tree: Element, terminals: Sequence[Element], node_ids: Collection[str | None], name: str
) -> Sentence:
    forms = [terminal.get("word", "").replace("_", " ").strip() or "_" for terminal in terminals]
    text, word_spans = detokenize_words(forms)
    spans = {terminal.get("id"): span for terminal, span in zip(terminals, word_spans, strict=True)}
    # The parts of a word, such as a verb and its enclitic, can be annotated separately.
    for split_word in tree.iter("splitword"):
        if whole := spans.get(split_word.get("idref")):
            start = whole.start
            for part in split_word.iter("part"):
                end = min(start + (len(part.get("word", "")) or 1), whole.end)
                spans[part.get("id")] = Span(min(start, whole.end - 1), end)
                start = end
    edges = {node.get("id"): [edge.get("idref") for edge in node.iter("edge")] for node in tree.iter("nt")}

    def compute_extent(annotation: Element) -> Span | None:
        nodes = [node.get("idref") for node in annotation.iter("fenode")]
        for node in nodes:
            if node not in node_ids:
                raise UserError(f"{name}: sentence {tree.get('id')} refers to the node {node}, which does not exist.")
            nodes += [child for child in edges.get(node, []) if child not in nodes]
        words = [spans[node] for node in nodes if node in spans]
        return Span(min(word.start for word in words), max(word.end for word in words)) if words else None

    frames = []
    for frame in tree.iterfind(".//frames/frame"):
        if (target := frame.find("target")) is not None and (predicate := compute_extent(target)):
            arguments = [
                Argument(element.get("name", ""), span)
                for element in frame.iter("fe")
                if (span := compute_extent(element))
            ]
            frames.append(Frame(predicate, target.get("lemma", ""), frame.get("name"), arguments))
    return Sentence(name, 0, text, frames)
