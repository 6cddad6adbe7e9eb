"""The step of docs/tutorial.md that happens in the page. tests/test_docs.py runs the others."""

from pathlib import Path

from sentences import summarize_frames

from mln_srl.corpus.reader import read_corpus
from mln_srl.workbench.views import build_frame_view

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_annotating_the_raw_text_gives_the_example_corpus(service):
    expected = {sentence.text: sentence for sentence in read_corpus([EXAMPLES / "workshop.jsonl"])}
    queue = service.open_document("workshop.txt", (EXAMPLES / "workshop.txt").read_text(encoding="utf-8"), {})
    for item in queue.items:
        tokens = service.label_queue_sentence(item.index, {}).view.tokens
        frames = [build_frame_view(frame, tokens, 0, []) for frame in expected[item.text].frames]
        service.accept_sentence(item.index, item.text, frames)
    assert len(service.get_queue_state().accepted) == 20
    assert sorted(summarize_frames(read_corpus([Path("corpus.jsonl")]))) == sorted(summarize_frames(expected.values()))
