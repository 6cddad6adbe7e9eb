"""Explains the pause when numba compiles, which it does once for each installation."""

from contextlib import AbstractContextManager

from numba.core import event

from mln_srl.runtime.progress import print_message


class _Announcer(event.Listener):  # type: ignore[misc]
    has_announced = False

    def on_start(self, _: object) -> None:
        if not self.has_announced:
            print_message("Compiling parts of the engine for this machine. Later runs will not need to.")
        self.has_announced = True

    def on_end(self, _: object) -> None:
        pass


def announce_compilation() -> AbstractContextManager[None]:
    listener: AbstractContextManager[None] = event.install_listener("numba:compile", _Announcer())
    return listener
