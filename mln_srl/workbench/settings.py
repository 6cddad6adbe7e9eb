"""What the page needs to know once: the language, its inventory and the options of this run."""

from dataclasses import dataclass

from mln_srl.formats.table import get_role_hue
from mln_srl.logic.language.formulas import format_constant
from mln_srl.runtime.files import read_text
from mln_srl.workbench.service import WorkbenchService

# The sample rule concludes the first of these that the inventory has.
TIME_ROLES = ("argM-tmp", "Time")


@dataclass(frozen=True)
class Settings:
    """The constants of one run of the workbench."""

    language: str
    language_code: str
    sample_text: str
    sample_rule: str
    # The gloss of each role and frame, which may be empty.
    roles: dict[str, str]
    frames: dict[str, str]
    role_hues: dict[str, int]
    # The roles of each frame that allows only some, with their glosses.
    frame_roles: dict[str, dict[str, str]]
    modalities: list[str]
    baselines: dict[str, str]
    main_file: str
    corpus_file: str | None


def build_settings(service: WorkbenchService) -> Settings:
    """Return the settings of `service`."""
    labeller = service.rule_files.base_labeller
    language = labeller.language
    loader = labeller.loader
    # Code 0 is None.
    roles = loader.roles[1:]
    time_role = format_constant(next((role for role in TIME_ROLES if role in roles), roles[0]))
    example_file = language.data_directory / "example.txt"
    return Settings(
        language=language.name,
        language_code=language.code,
        sample_text=read_text(example_file).strip() if example_file.exists() else "",
        sample_rule=f'4 dep(p, a, OBL) ^ noun_class(a, "noun.time") => assign(p, a, {time_role})',
        roles={role: language.roles.get(role, "") for role in roles},
        frames={frame: language.get_frame_gloss(frame) for frame in loader.frames[1:]},
        role_hues={role: get_role_hue(role) for role in roles},
        frame_roles={
            frame: {role: language.get_role_gloss(frame, role) for role in elements}
            for frame, elements in loader.frame_roles.items()
        },
        modalities=list(loader.vocabulary.domains["modality"]),
        baselines=service.rule_files.list_baselines(),
        main_file=service.rule_files.main_file,
        corpus_file=str(service.corpus.path) if service.corpus else None,
    )
