"""Finding a spaCy pipeline: an installed one, or else a copy in the user's cache, downloaded from conda-forge."""

import hashlib
import importlib.util
import os
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mln_srl.errors import UserError
from mln_srl.resources.language import Language
from mln_srl.runtime.atomic_write import create_temporary_directory
from mln_srl.runtime.files import get_cache_directory
from mln_srl.runtime.progress import print_message, show_progress

TIMEOUT_SECONDS = 600
RETRY_DELAYS_SECONDS = (1.0, 4.0)
# Formatted with a pipeline's meta.json.
PIPELINE_NAME = "{lang}_{name}-{version}"


def find_parser_directory(language: Language, override: str | None = None) -> Path:
    """Return the directory of the spaCy pipeline of `language`, or of `override`. See `find_pipeline`."""
    return find_pipeline(override, None) if override else find_pipeline(language.parser, language.parser_version)


def find_pipeline(name: str, version: str | None) -> Path:
    """Return the directory of the installed pipeline `name`, or else of its `version` in the cache, downloading it.

    If `version` is None, `name` may be a directory and nothing is downloaded. Raises `UserError` if none is found.
    """
    package = importlib.util.find_spec(name) if name.isidentifier() else None
    if package and package.origin and (installed := sorted(Path(package.origin).parent.glob(f"{name}-*"))):
        return installed[-1]
    if version is None:
        if not Path(name, "config.cfg").is_file():
            raise UserError(f"{name} is neither an installed spaCy pipeline nor the directory of one.")
        return Path(name)
    destination = get_cache_directory() / f"{name}-{version}"
    if not destination.is_dir():
        try:
            _download_with_retries(name, version, destination)
        # Rattler's errors have no common base class below Exception.
        except Exception as error:
            raise UserError(
                f"The parser {name} could not be downloaded to {destination.parent}: {_describe_error(error)}\n"
                f"Check the connection and run again, or install it yourself: python -m spacy download {name}"
            ) from None
    return destination


def _describe_error(error: Exception) -> str:
    return (str(error).strip().splitlines() or [f"no result after {TIMEOUT_SECONDS} s"])[0]


def _download_with_retries(name: str, version: str, destination: Path) -> None:
    from filelock import FileLock

    destination.parent.mkdir(parents=True, exist_ok=True)
    # Workers start together, and only the first needs to download.
    with FileLock(destination.with_name(f".{destination.name}.lock")):
        delays = iter(RETRY_DELAYS_SECONDS)
        while not destination.is_dir():
            try:
                _run_coroutine(_download_pipeline(name, version, destination))
            except (LookupError, TimeoutError):
                raise
            except Exception as error:
                if (delay := next(delays, None)) is None:
                    raise
                print_message(f"mlnsrl: downloading {name} failed ({_describe_error(error)}). Retrying in {delay:g} s.")
                time.sleep(delay)


def _run_coroutine(coroutine: Coroutine[Any, Any, None]) -> None:
    import asyncio

    bounded = asyncio.wait_for(coroutine, TIMEOUT_SECONDS)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        # In this thread, Ctrl-C cancels the download at once.
        asyncio.run(bounded)
    else:
        # A thread runs one event loop at a time, and Jupyter's is running in this one.
        with ThreadPoolExecutor(1) as executor:
            executor.submit(asyncio.run, bounded).result()


async def _download_pipeline(name: str, version: str, destination: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_to_writer, extract

    # The pipeline is renamed to `destination` only when it is complete and verified.
    with create_temporary_directory(destination.parent) as directory:
        channel = os.environ.get("MLNSRL_CHANNEL", "conda-forge")
        requirement = f"spacy-model-{name} =={version}"
        sources = await Gateway(directory / "index").query([channel], ["noarch"], [requirement], recursive=False)
        records = [record for source in sources for record in source]
        if not records:
            raise LookupError(f"{channel} does not offer {requirement}")
        record = max(records, key=lambda record: record.build_number)
        archive = directory / Path(record.file_name).name
        digest = hashlib.sha256()
        with archive.open("wb") as file, show_progress(f"Downloading {name}", record.size) as advance:

            def write_chunk(chunk: bytes) -> None:
                file.write(chunk)
                digest.update(chunk)
                advance(len(chunk))

            await download_to_writer(Client(), record.url, SimpleNamespace(write=write_chunk))
        if digest.digest() != record.sha256:
            raise ValueError("the downloaded file does not match its checksum")
        extract(archive, directory / "package")
        (directory / "package" / "site-packages" / name / destination.name).rename(destination)
