"""The first layer as Markov logic templates with learned weights."""

from mln_srl.logic.grounding.facts import Facts
from mln_srl.resources.model import Model
from mln_srl.rules.layer import ScoreTerm, load_learned_layer
from mln_srl.rules.loader import RuleLoader
from mln_srl.runtime.arrays import Floats, Ints
from mln_srl.syntax.parse import Parse


class TemplateFirstLayer:
    """A `FirstLayer` on the templates and weights of `model`."""

    def __init__(self, model: Model, loader: RuleLoader) -> None:
        self.layers = {name: load_learned_layer(name, model, loader) for name in ("frame", "learned")}

    def predict_frames(self, parse: Parse, facts: Facts) -> Ints:
        return self.layers["frame"].infer_map(facts)

    def predict_roles(self, parse: Parse, facts: Facts) -> tuple[Ints, Floats]:
        return self.layers["learned"].infer_marginals(facts)

    def explain_roles(self, parse: Parse, facts: Facts) -> list[ScoreTerm]:
        return self.layers["learned"].explain_scores(facts)
