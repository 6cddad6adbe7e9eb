"""The interface between the pipeline and a role scheme."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from mln_srl.facts.subcategorization import Subcategorization
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.runtime.arrays import Ints
from mln_srl.syntax.parse import Parse


class RoleScheme(Protocol):
    """An annotation scheme: its conventions, and the facts that it adds before each decision."""

    # Whether an argument may lie outside the predicate's clause: a shared subject, or the modified noun.
    has_nonlocal_arguments: bool
    # Whether roles belong to frames. A token without a frame is then no predicate.
    has_frame_specific_roles: bool
    # Whether corpora annotate only some predicates, so that an unannotated token is no negative example.
    has_partial_annotation: bool
    # The editable files that the scheme reads.
    source_files: Sequence[Path]

    def build_shared_tables(self) -> dict[str, Table]:
        """Return the scheme's facts that hold in every sentence."""

    def get_frame_roles(self) -> Mapping[str, Collection[str]]:
        """Return the roles of each frame that allows only some roles."""

    def extend_inventory(self, subcategorization: Subcategorization) -> "RoleScheme":
        """Return the scheme with the frames and roles that `subcategorization` attests added."""

    def build_sense_facts(self, parse: Parse, facts: Facts, targets: Ints, lemma_frames: Table) -> dict[str, Table]:
        """Return the evidence on the frames that the tokens `targets` evoke, given the table `lemma_frame`."""

    def propose_heads(self, parse: Parse, facts: Facts, predicates: Ints) -> list[list[int]] | None:
        """Return the argument heads that the scores of `parse` propose for each of `predicates`, if it has scores."""

    def build_frame_facts(self, parse: Parse, facts: Facts) -> dict[str, Table]:
        """Return the evidence for choosing frames, given `facts` that include the candidates."""

    def build_role_facts(self, parse: Parse, facts: Facts) -> dict[str, Table]:
        """Return the evidence for choosing roles, given `facts` that include the frames."""
