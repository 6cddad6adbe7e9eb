"""The encoder in torch: a BERT-style transformer and its heads. Each head is exported as one ONNX graph."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mln_srl.encoder.config import EncoderConfig, Labels, Shape

WORD_WIDTH = 384
PAIR_WIDTH = 256
POINTER_WIDTH = 64
MAX_DISTANCE = 32
DROPOUT = 0.1
# The logit of an impossible label. It is finite, so that a row of them has no NaN.
MASKED = -1e4


class TransformerLayer(nn.Module):
    """Self-attention and a feed-forward block, each followed by layer normalization."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.head_count = shape.attention_head_count
        self.head_width = shape.width // shape.attention_head_count
        self.attention_input = nn.Linear(shape.width, 3 * shape.width)
        self.attention_output = nn.Linear(shape.width, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width, shape.layer_norm_epsilon)
        self.feedforward_input = nn.Linear(shape.width, shape.feedforward_width)
        self.feedforward_output = nn.Linear(shape.feedforward_width, shape.width)
        self.feedforward_norm = nn.LayerNorm(shape.width, shape.layer_norm_epsilon)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Tensor:
        row_count = 1 if mask is None else len(mask)
        projected = self.attention_input(hidden).view(row_count, -1, 3 * self.head_count, self.head_width)
        query, key, value = projected.transpose(1, 2).split(self.head_count, 1)
        attended = functional.scaled_dot_product_attention(query, key, value, mask, scale=self.head_width**-0.5)
        attended = attended.transpose(1, 2).reshape(row_count, -1, self.head_count * self.head_width)
        hidden = self.attention_norm(hidden + self.dropout(self.attention_output(attended)))
        update = self.feedforward_output(functional.gelu(self.feedforward_input(hidden)))
        output: Tensor = self.feedforward_norm(hidden + self.dropout(update))
        return output


class Transformer(nn.Module):
    """Subword IDs to contextual vectors."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.subwords = nn.Embedding(shape.vocabulary_size, shape.width)
        self.positions = nn.Embedding(shape.window, shape.width)
        self.norm = nn.LayerNorm(shape.width, shape.layer_norm_epsilon)
        self.layers = nn.ModuleList(TransformerLayer(shape) for _ in range(shape.layer_count))
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, ids: Tensor, is_subword: Tensor | None = None) -> Tensor:
        """Without the padding mask `is_subword`, `ids` must have one row."""
        positions = self.positions(torch.arange(ids.shape[1], device=ids.device))
        hidden: Tensor = self.dropout(self.norm(self.subwords(ids) + positions))
        mask = None if is_subword is None else is_subword[:, None, None, :]
        for layer in self.layers:
            hidden = layer(hidden, mask)
        return hidden


def _build_projection(input_width: int, output_width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_width, output_width), nn.GELU(), nn.Dropout(DROPOUT))


def _build_distance_indexes(sources: Tensor, targets: Tensor) -> Tensor:
    return (targets - sources).clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE


class WordOutputs(NamedTuple):
    """Vectors for the other heads, and logits. Each has the axes (sentence, word, ...)."""

    vectors: Tensor
    syntax_vectors: Tensor
    tags: Tensor
    features: Tensor
    lemmas: Tensor
    boundaries: Tensor
    predicates: Tensor
    verb_classes: Tensor
    # The last axis is the head. A root is its own head.
    arcs: Tensor


class WordHead(nn.Module):
    """All that is predicted for every word. Only the syntactic outputs depend on the treebank."""

    feature_mask: Tensor

    def __init__(self, width: int, labels: Labels) -> None:
        super().__init__()
        self.feature_shape = len(labels.features), labels.feature_width
        self.projection = nn.Sequential(nn.Linear(2 * width, WORD_WIDTH), nn.LayerNorm(WORD_WIDTH), nn.Dropout(DROPOUT))
        self.treebanks = nn.Embedding(len(labels.treebanks), WORD_WIDTH)
        self.lexical = _build_projection(WORD_WIDTH, WORD_WIDTH)
        self.tags = nn.Linear(WORD_WIDTH, len(labels.tags))
        self.features = nn.Linear(WORD_WIDTH, len(labels.features) * labels.feature_width)
        self.lemmas = nn.Linear(WORD_WIDTH, len(labels.lemma_rules))
        self.semantic = _build_projection(WORD_WIDTH, PAIR_WIDTH)
        self.boundaries = nn.Linear(PAIR_WIDTH, 1)
        self.predicates = nn.Linear(PAIR_WIDTH, 2)
        self.verb_classes = nn.Linear(PAIR_WIDTH, len(labels.verb_classes))
        self.dependent = nn.Sequential(_build_projection(WORD_WIDTH, PAIR_WIDTH), nn.Linear(PAIR_WIDTH, PAIR_WIDTH))
        self.governor = _build_projection(WORD_WIDTH, PAIR_WIDTH)
        self.distances = nn.Linear(PAIR_WIDTH, 2 * MAX_DISTANCE + 1)
        nn.init.normal_(self.treebanks.weight, std=0.1)
        value_counts = torch.tensor([len(values) for values in labels.features.values()])
        is_padding = torch.arange(labels.feature_width) >= value_counts[:, None]
        self.register_buffer("feature_mask", MASKED * is_padding, persistent=False)

    def forward(self, first_subwords: Tensor, last_subwords: Tensor, treebanks: Tensor) -> WordOutputs:
        vectors = self.projection(torch.cat([first_subwords, last_subwords], -1))
        syntax_vectors = vectors + self.treebanks(treebanks)[:, None]
        lexical = self.lexical(syntax_vectors)
        semantic = self.semantic(vectors)
        dependents = self.dependent(syntax_vectors)
        arcs = dependents @ self.governor(syntax_vectors).transpose(1, 2) * PAIR_WIDTH**-0.25
        positions = torch.arange(vectors.shape[1], device=vectors.device)
        distances = _build_distance_indexes(positions[:, None], positions).expand(vectors.shape[0], -1, -1)
        return WordOutputs(
            vectors,
            syntax_vectors,
            self.tags(lexical),
            self.features(lexical).reshape(vectors.shape[0], -1, *self.feature_shape) + self.feature_mask,
            self.lemmas(lexical),
            self.boundaries(semantic)[..., 0],
            self.predicates(semantic),
            self.verb_classes(semantic),
            arcs + self.distances(dependents).gather(2, distances),
        )


class RelationHead(nn.Module):
    """The relation of each word to its chosen head."""

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.distances = nn.Embedding(2 * MAX_DISTANCE + 1, 32)
        self.hidden = _build_projection(2 * WORD_WIDTH + 32, PAIR_WIDTH)
        self.output = nn.Linear(PAIR_WIDTH, len(labels.relations))

    def forward(self, syntax_vectors: Tensor, heads: Tensor) -> Tensor:
        positions = torch.arange(heads.shape[1], device=heads.device)
        distances = self.distances(_build_distance_indexes(positions, heads))
        logits: Tensor = self.output(
            self.hidden(torch.cat([syntax_vectors, gather_rows(syntax_vectors, heads), distances], -1))
        )
        return logits


class ArgumentHead(nn.Module):
    """Roles and span edges. The frame selects the roles: AnCora's, or the elements of a FrameNet frame."""

    frame_roles: Tensor
    role_mask: Tensor

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.predicate = nn.Linear(WORD_WIDTH, 2 * PAIR_WIDTH)
        self.argument = nn.Linear(WORD_WIDTH, 2 * PAIR_WIDTH + 2 * POINTER_WIDTH)
        self.frames = nn.Embedding(len(labels.frames), PAIR_WIDTH)
        self.distances = nn.Embedding(2 * MAX_DISTANCE + 1, PAIR_WIDTH)
        self.hidden = _build_projection(PAIR_WIDTH, PAIR_WIDTH)
        self.roles = nn.Embedding(len(labels.roles), PAIR_WIDTH)
        self.pointers = nn.Linear(PAIR_WIDTH, 2 * POINTER_WIDTH)
        for embedding in (self.frames, self.distances, self.roles):
            nn.init.normal_(embedding.weight, std=0.05)
        padded = torch.tensor(labels.pad_frame_roles())
        self.register_buffer("frame_roles", padded.clamp(min=0), persistent=False)
        self.register_buffer("role_mask", MASKED * (padded < 0), persistent=False)

    def forward(self, vectors: Tensor, rows: Tensor, tokens: Tensor, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Score every word of the sentence `rows[i]` as an argument of its predicate `tokens[i]` in `frames[i]`.

        Returns:
            Role logits (predicate, word, role); and edge queries and edge keys (predicate, word, side, width),
            whose dot products are the logits of an argument's first (side 0) and last (side 1) word.
        """
        flat_indexes = rows * vectors.shape[1] + tokens
        predicate = self.predicate(vectors.reshape(-1, WORD_WIDTH).index_select(0, flat_indexes))[:, None]
        predicate_sum, predicate_factor = predicate.split(PAIR_WIDTH, -1)
        argument_sum, argument_factor, keys = self.argument(vectors).index_select(0, rows).split(PAIR_WIDTH, -1)
        positions = torch.arange(vectors.shape[1], device=vectors.device)
        distances = self.distances(_build_distance_indexes(tokens[:, None], positions))
        summed = predicate_sum + self.frames(frames)[:, None] + argument_sum + distances
        pairs = self.hidden(functional.gelu(summed) + predicate_factor * argument_factor)
        roles = pairs @ self.roles(self.frame_roles[frames]).transpose(1, 2) + self.role_mask[frames][:, None]
        edge_shape = tokens.shape[0], -1, 2, POINTER_WIDTH
        return roles, self.pointers(pairs).reshape(edge_shape), keys.reshape(edge_shape)


def gather_rows(vectors: Tensor, indexes: Tensor) -> Tensor:
    """Return `vectors[sentence, indexes[sentence, word]]` for each sentence and word."""
    return vectors.gather(1, indexes[..., None].expand(-1, -1, vectors.shape[-1]))


class Network(nn.Module):
    """The transformer and the heads, under the names of their ONNX graphs."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.transformer = Transformer(config.shape)
        self.words = WordHead(config.shape.width, config.labels)
        self.relations = RelationHead(config.labels)
        self.frames = nn.Sequential(
            _build_projection(WORD_WIDTH, PAIR_WIDTH), nn.Linear(PAIR_WIDTH, len(config.labels.frames))
        )
        self.arguments = ArgumentHead(config.labels)

    def forward(self, batch: dict[str, Tensor]) -> WordOutputs:
        """Return the word outputs of a padded batch. No arc leads to padding."""
        hidden = self.transformer(batch["ids"].clamp(min=0), batch["ids"] >= 0)
        outputs: WordOutputs = self.words(
            gather_rows(hidden, batch["first"]), gather_rows(hidden, batch["last"]), batch["treebanks"]
        )
        return outputs._replace(arcs=outputs.arcs.float().masked_fill(batch["first"][:, None] == 0, MASKED))
