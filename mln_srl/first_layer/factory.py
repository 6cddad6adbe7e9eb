"""Creates the first layer that a model names."""

from mln_srl.errors import UserError
from mln_srl.first_layer.protocol import FirstLayer
from mln_srl.first_layer.templates import TemplateFirstLayer
from mln_srl.first_layer.timbl import TimblFirstLayer
from mln_srl.resources.model import Model
from mln_srl.rules.loader import RuleLoader


def create_first_layer(model: Model, loader: RuleLoader) -> FirstLayer:
    """Return the first layer of `model`, whose files `loader` reads. Raises `UserError` for an unknown learner."""
    match model.metadata.learner:
        case "mln":
            return TemplateFirstLayer(model, loader)
        case "timbl":
            return TimblFirstLayer(model, loader)
        case learner:
            raise UserError(f"The model was trained by the learner {learner!r}, which this mlnsrl does not have.")
