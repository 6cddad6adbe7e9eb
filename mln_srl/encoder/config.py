"""The contents of `encoder.json`: the network's shape and the labels of its heads."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from mln_srl.errors import UserError

CONFIG_FILE = "encoder.json"
SUBWORDS_FILE = "subwords.model"
TRAINING_DIGESTS_FILE = "training-digests.npy"
# The ONNX graphs of an encoder, each in the file `<name>.onnx`.
GRAPHS = ("transformer", "words", "relations", "frames", "arguments")
# Row 0 of `Labels.frame_roles`: the roles that do not depend on a FrameNet frame.
ANCORA_FRAME = 0
# Columns of the predicate head.
VERBAL, NOMINAL = 0, 1
# The heads read at most this many words on either side of a predicate.
MAX_ARGUMENT_DISTANCE = 100


@dataclass(frozen=True)
class Labels:
    """The output labels of each head. Index 0 of `frames`, `roles` and each feature's values is the empty label."""

    # Annotation conventions. At run time, a language uses the treebank that has its code.
    treebanks: list[str]
    tags: list[str]
    features: dict[str, list[str]]
    lemma_rules: list[str]
    relations: list[str]
    verb_classes: list[str]
    frames: list[str]
    roles: list[str]
    # For each frame, the indexes in `roles` of the roles that it allows, starting with 0.
    frame_roles: list[list[int]]

    @property
    def feature_width(self) -> int:
        """The largest number of values of a morphological feature."""
        return max(map(len, self.features.values()))

    @property
    def role_width(self) -> int:
        """The largest number of roles of a frame."""
        return max(map(len, self.frame_roles))

    def pad_frame_roles(self) -> list[list[int]]:
        """Return `frame_roles` with each row padded by -1 to `role_width`."""
        width = self.role_width
        return [roles + [-1] * (width - len(roles)) for roles in self.frame_roles]

    def format_features(self, values: Sequence[int]) -> str:
        """Return the FEATS string for the index of each feature's value."""
        pairs = zip(self.features.items(), values, strict=True)
        return "|".join(f"{name}={known[value]}" for (name, known), value in pairs if value)


@dataclass(frozen=True)
class Shape:
    """The dimensions of the transformer."""

    vocabulary_size: int
    layer_count: int
    width: int
    attention_head_count: int
    feedforward_width: int
    # The longest input in subwords, markers included.
    window: int
    layer_norm_epsilon: float


@dataclass(frozen=True)
class EncoderConfig:
    """All that an encoder directory states besides its weights."""

    shape: Shape
    labels: Labels
    # The start of a digest of the weights.
    identifier: str = ""
    credits: list[str] = field(default_factory=list)
    # For each torch parameter: its graph, its initializer, and whether that is transposed.
    parameters: dict[str, tuple[str, str, bool]] = field(default_factory=dict)

    def save(self, directory: Path) -> None:
        """Write `encoder.json` into `directory`."""
        (directory / CONFIG_FILE).write_text(json.dumps(asdict(self), ensure_ascii=False) + "\n", encoding="utf-8")

    @staticmethod
    def load(directory: Path) -> "EncoderConfig":
        """Read `encoder.json` from `directory`. Raises `UserError` if it is missing or malformed."""
        try:
            data = json.loads((directory / CONFIG_FILE).read_bytes())
            return EncoderConfig(Shape(**data.pop("shape")), Labels(**data.pop("labels")), **data)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{directory / CONFIG_FILE} is not a valid encoder configuration: {error}.") from None
