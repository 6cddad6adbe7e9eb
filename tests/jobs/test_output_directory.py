import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from sentences import JSONL, RUN, parse_records, write_file

JOB = (*RUN, "in", "--output-dir", "out")
RESULT = Path("out/0/0.txt.jsonl")


def run_failing(output, *arguments):
    with pytest.raises(SystemExit) as stop:
        output(*arguments)
    assert stop.value.code == 1


def test_killed_job_resumes(output, write_documents, read_results, wait_for_result):
    write_documents(12, 40)
    script = "import mln_srl.runtime.batching as b; b.BATCH_CHARACTERS = 500; import mln_srl.cli as c; c.main()"
    with subprocess.Popen([sys.executable, "-c", script, *JOB]) as process:
        wait_for_result(process)
        process.kill()
    inodes = {path: path.stat().st_ino for path in Path("out").glob("*/*.jsonl")}
    assert 0 < len(inodes) < 12
    output(*JOB)
    assert inodes == {path: path.stat().st_ino for path in inodes}
    assert "".join(read_results().values()) == output(*JSONL, "in")


def test_full_disk_or_unreadable_file_loses_nothing(output, write_documents, read_results, monkeypatch):
    write_documents(3, 1)
    write_file("in/0/bad.txt", b"\xff")

    def fail_after_manifest(_):
        if Path("out/.mlnsrl.json").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(SystemExit, match="No space left"):
        patched.setattr(os, "fsync", fail_after_manifest)
        output(*JOB)
    assert read_results() == {}
    run_failing(output, *JOB)
    assert len(read_results()) == 3
    write_file("in/0/bad.txt", "Luis vino.")
    output(*JOB)
    assert parse_records(read_results()["0/bad.txt.jsonl"])[0]["text"] == "Luis vino."


def test_content_decides_what_is_stale(output, write_documents):
    write_documents(2, 1)
    output(*JOB)
    unchanged_inode = Path("out/1/1.txt.jsonl").stat().st_ino
    os.utime("in/1/1.txt", (1, 1))
    status = Path("in/0/0.txt").stat()
    os.utime(write_file("in/0/0.txt", "Eva vendió 0 de 0 coches.\n\n"), ns=(status.st_atime_ns, status.st_mtime_ns))
    output(*JOB)
    assert parse_records(RESULT.read_text("utf-8"))[0]["text"].startswith("Eva")
    assert Path("out/1/1.txt.jsonl").stat().st_ino == unchanged_inode


@pytest.mark.parametrize("new_content", ["Eva canta.", b"\xff"])
def test_edited_result_is_reported_and_never_overwritten(output, write_documents, capsys, new_content):
    from mln_srl.cli import main

    write_documents(1, 1)
    output(*JOB)
    write_file(RESULT, "corrected")
    main(JOB)
    assert f"warning: {RESULT} was edited" in capsys.readouterr().err
    write_file("in/0/0.txt", new_content)
    run_failing(output, *JOB)
    assert "out of date" in capsys.readouterr().err
    assert RESULT.read_text() == "corrected"


def test_document_with_a_skipped_record_gets_a_partial_result(output, workdir, read_results):
    write_file("in/a.jsonl", '{"text": "Ana vino."}\n{"text"')
    for _ in range(2):
        run_failing(output, *JOB)
        assert list(read_results()) == ["a.jsonl.jsonl.partial"]
    write_file("in/a.jsonl", '{"text": "Ana vino."}')
    output(*JOB)
    assert list(read_results()) == ["a.jsonl.jsonl"]


def test_brat_annotations_and_configuration_survive_a_second_run(output, read_results):
    command = (*RUN, "a.txt", "--format", "brat", "-o", "out")
    output(*command)
    write_file("out/a.ann", "")
    write_file("out/annotation.conf", "edited")
    output(*command)
    assert read_results() == {"a.ann": "", "a.txt": "Ana vendió su coche.\n", "annotation.conf": "edited"}


def test_results_of_different_rules_never_mix(output, write_documents):
    write_documents(1, 1)
    rule = write_file("mine.mln", "1 dep(p, a, OBJ) => assign(p, a, None)")
    output(*JOB, "--rules", rule)
    write_file(rule, "2 dep(p, a, OBJ) => assign(p, a, None)")
    with pytest.raises(SystemExit, match="results of other rules"):
        output(*JOB, "--rules", rule)
    with pytest.raises(SystemExit, match="files that are not results"):
        output(*RUN, "a.txt", "--output-dir", "in")
