"""Fine-tunes an exported encoder on a user's corpus."""

from collections.abc import Sequence
from pathlib import Path

from mln_srl.document import Sentence
from mln_srl.encoder.config import SUBWORDS_FILE
from mln_srl.encoder.digests import compute_sentence_digest
from mln_srl.syntax.encoder_parser import EncoderParser
from mln_srl.training.encoder.batches import Collator, Source
from mln_srl.training.encoder.conversion import convert_sentence
from mln_srl.training.encoder.examples import format_example
from mln_srl.training.encoder.export import export_network, import_network
from mln_srl.training.encoder.prediction import complete_example, predict_examples
from mln_srl.training.encoder.trainer import TrainingSchedule, select_device, train_network

BATCH_SIZE = 600
TRANSFORMER_RATE = 3e-5
HEAD_RATE = 2e-4
CHECKPOINT_FILE = "checkpoint.pt"


def fine_tune_encoder(
    parser: EncoderParser, sentences: Sequence[Sentence], is_framenet: bool, epoch_count: int, directory: Path
) -> Path:
    """Return the directory of the encoder of `parser` after `epoch_count` passes over `sentences`.

    The layers that the corpus lacks keep the encoder's own labels, so that they are not forgotten. `is_framenet` says
    that the corpus has FrameNet's frames. `directory` receives the checkpoint, from which a second call resumes.
    """
    encoder = parser.encoder
    layers = ["frames"] if is_framenet else ["verbs"]
    if not is_framenet and any(frame.pos == "NOUN" for sentence in sentences for frame in sentence.frames):
        layers.append("nouns")
    pairs = ((sentence, parser.tokenize(sentence.text, sentence.start)) for sentence in sentences)
    examples = [convert_sentence(one, tokens, parser.language.code, layers) for one, tokens in pairs if tokens.words]
    network = import_network(parser.path).to(select_device()).eval()
    collator = Collator(encoder.labels, encoder.tokenizer)
    predictions = predict_examples(network, collator, examples, is_framenet)
    lines = list(map(format_example, map(complete_example, examples, predictions)))
    subword_count = sum(len(encoder.tokenizer.encode_sentence(example.words).ids) for example in examples)
    schedule = TrainingSchedule(epoch_count * subword_count // BATCH_SIZE + 1, BATCH_SIZE, TRANSFORMER_RATE, HEAD_RATE)
    directory.mkdir(parents=True, exist_ok=True)
    train_network(network, collator, [Source(lines, 1)], schedule, directory / CHECKPOINT_FILE)
    digests = [*encoder.training_digests, *(compute_sentence_digest("".join(example.words)) for example in examples)]
    export_network(network, (parser.path / SUBWORDS_FILE).read_bytes(), digests, directory / "encoder")
    return directory / "encoder"
