"""Measures the share of the fast preset's CPU time that the event rules and their cues take.

python -m benchmarks.event_cost es CORPUS [--sentences N]
"""

import argparse
import gc
import time
from pathlib import Path

from mln_srl.corpus.reader import read_corpus
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.pipeline.labeller import Labeller, LabellerConfig
from mln_srl.pipeline.stages import Stage
from mln_srl.runtime.batching import BATCH_CHARACTERS, iter_batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sentences", type=int, default=1000)
    options = parser.parse_args()
    labeller = Labeller(LabellerConfig(options.language, preset="fast"))
    paragraphs = [Paragraph("", 0, sentence.text) for sentence in read_corpus([options.corpus])[: options.sentences]]
    list(labeller.label(paragraphs[:30]))
    # A full collection would be charged to whichever stage happened to trigger it.
    gc.disable()
    add_events = labeller.build_stages()[Stage.EVENTS]
    total_seconds = 0.0
    event_seconds = 0.0
    for batch in iter_batches(paragraphs, BATCH_CHARACTERS):
        start = time.process_time()
        analysis = labeller.analyze_parse(labeller.parser.parse(batch), Stage.SPANS)
        middle = time.process_time()
        add_events(analysis)
        total_seconds += time.process_time() - start
        # The first stage has matched the cues already, so they are matched again to time them.
        labeller.fact_stages.cue_matcher.build_table(analysis.parse, analysis.facts.symbols)
        event_seconds += time.process_time() - middle
    print(f"{event_seconds:.2f} of {total_seconds:.2f} CPU seconds: {event_seconds / total_seconds:.1%}")


if __name__ == "__main__":
    main()
