import time
from pathlib import Path

import pytest
from sentences import write_file


@pytest.fixture
def write_documents(workdir):
    """A function that fills the directory `in`."""

    def write_all(document_count, sentence_count):
        for number in range(document_count):
            text = "".join(f"Ana vendió {number} de {total} coches.\n\n" for total in range(sentence_count))
            write_file(f"in/{number % 2}/{number}.txt", text)

    return write_all


@pytest.fixture
def read_results():
    """A function that returns the content of each visible file of a directory, by its relative path."""

    def read(directory="out"):
        paths = {path.relative_to(directory).as_posix(): path for path in Path(directory).rglob("*") if path.is_file()}
        return {name: path.read_text("utf-8") for name, path in sorted(paths.items()) if ".mlnsrl" not in name}

    return read


@pytest.fixture
def wait_for_result():
    """A function that returns once a running process has written a result."""

    def wait(process):
        while not any(Path("out").glob("*/*.jsonl")):
            assert process.poll() is None
            time.sleep(0.01)

    return wait
