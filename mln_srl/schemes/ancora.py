"""AnCora's role scheme: every verb is annotated, and any verb class may take any role."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from mln_srl.facts.encoder_evidence import build_role_facts, build_verb_class_facts, propose_heads
from mln_srl.facts.subcategorization import Subcategorization
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.runtime.arrays import Ints
from mln_srl.syntax.parse import Parse


class AncoraScheme:
    """A `RoleScheme` whose only facts are the encoder's verb classes and roles, where the parse has scores."""

    has_nonlocal_arguments = False
    has_frame_specific_roles = False
    has_partial_annotation = False
    source_files: Sequence[Path] = ()

    def build_shared_tables(self) -> dict[str, Table]:
        return {}

    def get_frame_roles(self) -> Mapping[str, Collection[str]]:
        return {}

    def extend_inventory(self, subcategorization: Subcategorization) -> "AncoraScheme":
        return self

    def build_sense_facts(self, parse: Parse, facts: Facts, targets: Ints, lemma_frames: Table) -> dict[str, Table]:
        return {}

    def propose_heads(self, parse: Parse, facts: Facts, predicates: Ints) -> list[list[int]] | None:
        return propose_heads(parse.scores, predicates.tolist(), [None] * len(predicates)) if parse.scores else None

    def build_frame_facts(self, parse: Parse, facts: Facts) -> dict[str, Table]:
        return build_verb_class_facts(parse, parse.scores, facts) if parse.scores else {}

    def build_role_facts(self, parse: Parse, facts: Facts) -> dict[str, Table]:
        frames = [None] * len(facts.tables["predicate"].rows)
        return build_role_facts(parse.scores, facts, frames) if parse.scores else {}
