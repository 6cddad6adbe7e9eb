"""Batched prediction in torch, to label text for a smaller model and to measure a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from mln_srl.encoder.config import ANCORA_FRAME, NOMINAL, VERBAL, Labels
from mln_srl.encoder.lemma_rules import apply_lemma_rule
from mln_srl.training.encoder.batches import Collator
from mln_srl.training.encoder.examples import TARGET_LAYERS, Example, Filler, Target
from mln_srl.training.encoder.network import MASKED, Network, WordOutputs
from mln_srl.training.encoder.trainer import move_batch, use_mixed_precision

BATCH_SIZE = 16_000
# FrameNet annotates only words that evoke a frame, so a noun or adjective needs more confidence than a verb.
MIN_VERB_FRAME_PROBABILITY = 0.3
MIN_OTHER_FRAME_PROBABILITY = 0.75


def predict_examples(network: Network, collator: Collator, examples: Sequence[Example], frames: bool) -> list[Example]:
    """Return every layer of `examples` as `network` predicts it; FrameNet's only if `frames`.

    Heads are chosen greedily. An example that exceeds the network's window comes back with no layers.
    """
    device = next(network.parameters()).device
    predictions = [Example(example.treebank, example.words) for example in examples]
    for group in collator.group_by_length(predictions, BATCH_SIZE):
        if fitting := [
            (index, subwords) for index, subwords in group if len(subwords.ids) <= network.config.shape.window
        ]:
            rows = [predictions[index] for index, _ in fitting]
            batch = move_batch(collator.collate(rows, [subwords for _, subwords in fitting]), device)
            with torch.inference_mode(), use_mixed_precision(device):
                outputs = network(batch)
                _decode_syntax(network, outputs, rows)
                _decode_targets(network, outputs, batch["first"] > 0, rows, frames)
    return predictions


def _decode_syntax(network: Network, outputs: WordOutputs, examples: Sequence[Example]) -> None:
    labels = network.config.labels
    heads = outputs.arcs.argmax(-1)
    unique_features, features = np.unique(
        outputs.features.argmax(-1).flatten(0, 1).cpu().numpy(), return_inverse=True, axis=0
    )
    columns = zip(
        examples,
        outputs.tags.argmax(-1).tolist(),
        features.reshape(heads.shape).tolist(),
        outputs.lemmas.argmax(-1).tolist(),
        heads.tolist(),
        network.relations(outputs.syntax_vectors, heads).argmax(-1).tolist(),
        strict=True,
    )
    feature_names = [labels.format_features(values) for values in unique_features.tolist()]
    for example, tags, feature_sets, rules, own_heads, relations in columns:
        length = len(example.words)
        example.tags = [labels.tags[tag] for tag in tags[:length]]
        example.features = [feature_names[feature_set] for feature_set in feature_sets[:length]]
        example.lemmas = list(map(apply_lemma_rule, example.words, (labels.lemma_rules[rule] for rule in rules)))
        example.heads = own_heads[:length]
        example.relations = [labels.relations[relation] for relation in relations[:length]]


def _decode_targets(
    network: Network, outputs: WordOutputs, is_word: Tensor, examples: Sequence[Example], with_frames: bool
) -> None:
    labels = network.config.labels
    is_verb = (outputs.predicates[..., VERBAL] > 0) & is_word
    is_noun = (outputs.predicates[..., NOMINAL] > 0) & is_word & ~is_verb
    ancora = torch.full_like(is_word, ANCORA_FRAME, dtype=torch.long)
    selections = {"verbs": (is_verb, ancora), "nouns": (is_noun, ancora)}
    if with_frames:
        probabilities, frames = network.frames(outputs.vectors).float().softmax(-1).max(-1)
        tags = outputs.tags.argmax(-1)
        is_content = (tags == labels.tags.index("NOUN")) | (tags == labels.tags.index("ADJ"))
        is_lexical_verb = tags == labels.tags.index("VERB")
        is_target = is_lexical_verb & (probabilities > MIN_VERB_FRAME_PROBABILITY)
        is_target |= is_content & (probabilities > MIN_OTHER_FRAME_PROBABILITY)
        selections["frames"] = is_target & is_word & (frames != ANCORA_FRAME), frames
    verb_classes = outputs.verb_classes.argmax(-1).tolist()
    for layer, (is_selected, frames) in selections.items():
        for example in examples:
            setattr(example, layer, [])
        rows, tokens = is_selected.nonzero(as_tuple=True)
        if not len(rows):
            continue
        fillers = _decode_fillers(network, outputs.vectors, is_word[rows], (rows, tokens, frames[rows, tokens]))
        for row, token, frame, own in zip(
            rows.tolist(), tokens.tolist(), frames[rows, tokens].tolist(), fillers, strict=True
        ):
            names = {"verbs": labels.verb_classes[verb_classes[row][token]], "frames": labels.frames[frame]}
            getattr(examples[row], layer).append(Target(token, names.get(layer), own))


def _decode_fillers(
    network: Network, vectors: Tensor, is_word: Tensor, targets: tuple[Tensor, Tensor, Tensor]
) -> list[list[Filler]]:
    labels: Labels = network.config.labels
    role_logits, queries, keys = network.arguments(vectors, *targets)
    columns = role_logits.argmax(-1) * is_word
    owners, heads = columns.nonzero(as_tuple=True)
    edges = torch.einsum("fsw,fnsw->fsn", queries[owners, heads], keys[owners]).float()
    positions = torch.arange(is_word.shape[1], device=is_word.device)
    lefts = edges[:, 0].masked_fill(positions > heads[:, None], MASKED).argmax(1)
    rights = edges[:, 1].masked_fill((positions < heads[:, None]) | ~is_word[owners], MASKED).argmax(1)
    roles = network.arguments.frame_roles[targets[2][owners], columns[owners, heads]]
    fillers: list[list[Filler]] = [[] for _ in range(len(is_word))]
    for owner, role, left, right in torch.stack([owners, roles, lefts, rights], 1).tolist():
        fillers[owner].append(Filler(labels.roles[role], left, right))
    return fillers


def complete_example(gold: Example, predicted: Example) -> Example:
    """Return `gold` with the layers, verb classes and FrameNet targets that it lacks taken from `predicted`."""
    completed = replace(predicted, **{name: layer for name, layer in vars(gold).items() if layer is not None})
    if gold.verbs and predicted.verbs:
        classes = {target.token: target.label for target in predicted.verbs}
        completed.verbs = [target._replace(label=target.label or classes.get(target.token)) for target in gold.verbs]
    if gold.frames and predicted.frames:
        completed.frames = list({target.token: target for target in (*predicted.frames, *gold.frames)}.values())
    return completed


def score_predictions(examples: Sequence[Example], predictions: Sequence[Example]) -> dict[str, float]:
    """Return LAS, label accuracies and F1 by exact span, as percentages, for the layers that `examples` have."""
    correct: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for gold, predicted in zip(examples, predictions, strict=True):
        if gold.heads and gold.relations and predicted.heads and predicted.relations:
            for head, relation, *other in zip(
                gold.heads, gold.relations, predicted.heads, predicted.relations, strict=True
            ):
                if relation != "punct":
                    total["LAS"] += 1
                    correct["LAS"] += (head, relation.split(":")[0]) == (other[0], str(other[1]).split(":")[0])
        for layer in (layer for layer in TARGET_LAYERS if getattr(gold, layer) is not None):
            expected = {target.token: target.label for target in getattr(gold, layer)}
            targets = [one for one in getattr(predicted, layer) or () if layer != "frames" or one.token in expected]
            labelled = [target for target in targets if expected.get(target.token)]
            total[f"{layer} label"] += len(labelled)
            correct[f"{layer} label"] += sum(target.label == expected[target.token] for target in labelled)
            ours, theirs = (
                {(target.token, *filler[:3]) for target in side for filler in target.fillers}
                for side in (targets, getattr(gold, layer))
            )
            total[f"{layer} span F1"] += len(ours) + len(theirs)
            correct[f"{layer} span F1"] += 2 * len(ours & theirs)
    return {name: round(100 * correct[name] / count, 1) for name, count in total.items() if count}
