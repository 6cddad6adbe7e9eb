from sentences import JSONL, label_text

from mln_srl.jobs import chunks, local
from mln_srl.resources.language import load_language
from mln_srl.syntax.download import find_parser_directory


def test_workers_and_batch_size_do_not_change_the_output(output, write_documents, monkeypatch):
    write_documents(6, 30)
    expected = output(*JSONL, "in")
    monkeypatch.setattr(chunks, "BATCH_CHARACTERS", 1_000)
    # This process must leave all the labelling to the workers.
    monkeypatch.setattr(local.Labeller, "label_each", None)
    assert output(*JSONL, "in", "--workers", 2) == expected


def test_short_input_starts_no_worker(output, monkeypatch):
    monkeypatch.setattr(local, "map_in_parallel", None)
    assert "arg0-agt" in output(*JSONL, "a.txt", "--workers", 8)


def test_stream_does_not_grow_the_symbol_table(labeller):
    label_text(labeller, "Ana vino.")
    word_count = labeller.loader.symbols.size("word")
    label_text(labeller, "Zutanito zurriagó los zarambeques.")
    assert labeller.loader.symbols.size("word") == word_count


def test_reloading_the_spacy_pipeline_does_not_change_the_output(output, write_documents, monkeypatch):
    write_documents(2, 30)
    command = (*JSONL, "in", "--parser", find_parser_directory(load_language("es")))
    expected = output(*command)
    assert "arg1-pat" in expected
    monkeypatch.setattr(chunks, "BATCH_CHARACTERS", 2_000)
    monkeypatch.setattr("mln_srl.syntax.spacy_parser.MAX_NEW_STRINGS", -1)
    assert output(*command) == expected
