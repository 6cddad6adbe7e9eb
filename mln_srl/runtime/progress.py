"""Progress bars and messages, on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def print_message(message: str) -> None:
    """Print `message` to stderr, so that stdout holds only results."""
    print(message, file=sys.stderr)


@contextmanager
def show_progress(description: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Yield a function that advances a bar towards `total`. If stderr is no terminal, only the final bar is printed."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description:<28}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount=1: progress.advance(task, amount)
