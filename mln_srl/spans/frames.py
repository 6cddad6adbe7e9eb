"""Builds frames with argument spans from the decisions about heads."""

from itertools import groupby

import numpy as np

from mln_srl.corrections.stage import Decisions
from mln_srl.document import LEARNED, Argument, Extra, Frame
from mln_srl.resources.language import Language
from mln_srl.rules.layer import columns_to_codes
from mln_srl.runtime.arrays import Floats
from mln_srl.spans.phrases import Phrases


def build_frames(
    phrases: Phrases, decisions: Decisions, min_confidence: Floats | float, require_name: bool
) -> dict[int, Frame]:
    """Return the frame of each predicate token, with the roles of `decisions` and the spans of `phrases`.

    Roles below `min_confidence` are omitted. If `require_name`, so are the predicates whose frame is None.
    """
    parse = phrases.parse
    facts = decisions.facts
    frame_names = facts.symbols.get_names("frame")
    role_names = facts.symbols.get_names("role")
    # Code 0 is None.
    frames = {
        token: Frame(
            parse.get_span(token, token), parse.lemma[token], frame_names[code] if code else None, pos=parse.pos[token]
        )
        for _, token, code in facts.tables["frame"].rows.tolist()
        if code or not require_name
    }
    if confidences := facts.tables.get("frame_confidence"):
        for token, confidence in zip(
            confidences.rows[:, 1].tolist(), np.asarray(confidences.values).tolist(), strict=True
        ):
            if token in frames:
                frames[token].confidence = confidence
    candidates = np.flatnonzero((decisions.role > 0) & (decisions.confidence >= min_confidence))
    roles = columns_to_codes(facts, "role", decisions.role)[candidates]
    columns = *facts.tables["candidate"].rows[candidates, 1:].T, candidates, roles, decisions.confidence[candidates]
    for predicate, group in groupby(zip(*(column.tolist() for column in columns), strict=True), lambda row: row[0]):
        rows = list(group)
        extents = phrases.find_argument_extents(predicate, frames[predicate].name, tuple(row[1] for row in rows))
        frames[predicate].arguments = [
            Argument(
                role_names[role],
                parse.get_span(left, right),
                parse.get_span(head, head),
                confidence,
                decisions.decided_by.get(candidate, LEARNED),
            )
            for (_, head, candidate, role, confidence), (left, right) in zip(rows, extents, strict=True)
        ]
    return frames


def add_glosses(frame: Frame, language: Language) -> Frame:
    """Set the glosses of `frame` and of its roles to those of `language`, and return it."""
    frame.gloss = language.get_frame_gloss(frame.name)
    phrases: list[Argument | Extra] = [*frame.arguments, *frame.extras]
    for phrase in phrases:
        phrase.gloss = language.get_role_gloss(frame.name, phrase.role)
    return frame
