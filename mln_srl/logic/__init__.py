"""Markov logic: syntax, grounding, MAP, marginals and learning. Knows nothing of language."""

from mln_srl.errors import UserError
from mln_srl.logic.api import MarkovLogic
from mln_srl.logic.grounding.worlds import Evidence
from mln_srl.logic.inference.request import TimeLimitError
from mln_srl.logic.result import Result

__all__ = ["Evidence", "MarkovLogic", "Result", "TimeLimitError", "UserError"]
