"""Exports the problem that one layer solves for a text, as a program and evidence for other engines."""

from collections.abc import Sequence

from mln_srl.errors import UserError
from mln_srl.first_layer.templates import TemplateFirstLayer
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.logic.export import export_grounding
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Stage


def export_layer(labeller: Labeller, paragraphs: Sequence[Paragraph], layer: str) -> tuple[str, str]:
    """Return the program and the evidence of the `layer` of `labeller` for `paragraphs`.

    Raises `UserError` if the layer is no Markov logic program, or has no variable in this text.
    """
    if not paragraphs or not (parse := labeller.parser.parse(paragraphs)).form:
        raise UserError("There is no text to export.")
    predicate_layer, first_layer = labeller.learned_layers
    corrections = labeller.corrections
    layers = {"predicate": predicate_layer, "assign": corrections.assign_layer, "role": corrections.meta_layer}
    if isinstance(first_layer, TemplateFirstLayer):
        layers |= first_layer.layers
    if layer not in layers:
        raise UserError(f"In this model, {layer} is not decided by Markov logic. Choose from: {', '.join(layers)}.")
    facts = labeller.analyze_parse(parse, Stage.CORRECTIONS).get_decisions().facts
    grounding = layers[layer].tracing_grounder.ground(facts)
    rows = grounding.blocks[layer].scope[:, 1:].tolist()
    if not rows:
        raise UserError(f"This text leaves the layer {layer} nothing to decide. Give a sentence with a verb.")
    variables = ["_".join(f"{parse.form[token]}{token + 1}" for token in row) for row in rows]
    values = {"predicate": None, "frame": labeller.loader.frames}.get(layer, labeller.loader.roles)
    return export_grounding(grounding, variables, values)
