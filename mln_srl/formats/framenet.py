"""FrameNet's own XML: the files of lexical units, and those of full texts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mln_srl.document import Argument, Frame, Sentence, Span
from mln_srl.errors import UserError

POS_BY_UNIT_SUFFIX = {"v": "VERB", "n": "NOUN", "a": "ADJ"}


class Annotation(NamedTuple):
    frame: str
    # Such as give.v.
    lexical_unit: str
    # For each layer, such as Target, FE, GF and PT, its labels in text order.
    layers: dict[str, list[tuple[str, Span]]]


class AnnotatedSentence(NamedTuple):
    sentence_id: str
    text: str
    annotations: list[Annotation]


def read_framenet(root: Element, name: str, _syntax: bool) -> Iterator[Sentence]:
    """Yield each sentence under `root` that has a target, with `name` as its source.

    Raises `UserError` if a label's offsets are not integers.
    """
    for _, text, annotations in iter_annotated_sentences(root, name):
        if annotations:
            yield Sentence(name, 0, text, [build_frame(annotation, text) for annotation in annotations])


def iter_annotated_sentences(root: Element, name: str) -> Iterator[AnnotatedSentence]:
    """Yield each sentence under `root` with one annotation for each of its targets.

    Raises `UserError`, citing the file `name`, if a label's offsets are not integers.
    """
    for sentence in root.iterfind(".//{*}sentence"):
        text = sentence.findtext("{*}text", "")
        annotations = []
        for annotation_set in sentence.iterfind("{*}annotationSet"):
            frame_name = annotation_set.get("frameName") or root.get("frame")
            if annotation_set.get("status") == "UNANN" or not frame_name:
                continue
            layers = {
                layer.get("name", ""): sorted(_iter_labels(layer, len(text), name), key=lambda label: label[1].start)
                for layer in annotation_set.iterfind("{*}layer")
                # Layers of a higher rank label the words of rank 1 again.
                if layer.get("rank", "1") == "1"
            }
            if layers.get("Target"):
                annotations.append(Annotation(frame_name, annotation_set.get("luName") or root.get("name", ""), layers))
        yield AnnotatedSentence(sentence.get("ID", ""), text, annotations)


def _iter_labels(layer: Element, text_length: int, name: str) -> Iterator[tuple[str, Span]]:
    """Skip null instantiations, which have no offsets, and the few labels of FrameNet 1.7 outside their text."""
    for label in layer:
        try:
            start = int(label.get("start", -1))
            end = int(label.get("end", -1)) + 1
        except ValueError:
            raise UserError(f"{name}: the label {label.get('name')} has offsets that are not numbers.") from None
        if 0 <= start < end <= text_length:
            yield label.get("name", ""), Span(start, end)


def build_frame(annotation: Annotation, text: str) -> Frame:
    """Return the frame of `annotation`, whose offsets index `text`, with one argument for each frame element."""
    target = annotation.layers["Target"][0][1]
    spans_by_role = defaultdict(list)
    for role, span in annotation.layers.get("FE", []):
        spans_by_role[role].append(span)
    arguments = [Argument(role, _merge_segments(spans, text)) for role, spans in spans_by_role.items()]
    arguments.sort(key=lambda argument: argument.span.start)
    lemma, _, suffix = annotation.lexical_unit.rpartition(".")
    return Frame(target, lemma, annotation.frame, arguments, pos=POS_BY_UNIT_SUFFIX.get(suffix))


def _merge_segments(segments: Sequence[Span], text: str) -> Span:
    """Join the segments of a frame element that no word separates, and return the longest result.

    An argument is one span, and a span over all segments would include the target or other elements.
    """
    runs = [segments[0]]
    for segment in segments[1:]:
        if any(character.isalnum() for character in text[runs[-1].end : segment.start]):
            runs.append(segment)
        else:
            runs[-1] = Span(runs[-1].start, max(runs[-1].end, segment.end))
    return max(runs, key=lambda run: run.end - run.start)
