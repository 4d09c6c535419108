"""The frame of every scenario, from its opening probe to its end record."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stptester.bench.session import Session
from stptester.errors import BenchError, BenchLostError, DeviceStopped, Disturbed, Interrupted, Unsupported


class ProbingConductor(ABC):
    def __init__(self, session: Session[Any]) -> None:
        self._note = session.note
        self._read_backlog = session.read_backlog
        self._note_end = session.note_end

    @contextmanager
    def scenario(self, *, greet: bool, revive: bool) -> Iterator[bool]:
        """Gives whether the device is alive. Whatever ends the steps early is recorded in the trace.

        `greet` marks the first scenario on a newly opened link. `revive` says that the device has already
        been failed for a hang, so reviving it hides nothing. Raises BenchLostError and Interrupted, after
        recording them.
        """
        try:
            self._read_backlog()
            alive, cut_short = self._open(greet, revive), False
            try:
                yield alive
                self._finish_steps()
            except BenchLostError:
                raise
            except (Unsupported, Disturbed, BenchError) as trouble:
                self._note(
                    {Unsupported: "skip", Disturbed: "disturbance"}.get(type(trouble), "error"), str(trouble)
                )
                cut_short = True
            self._close(alive, cut_short)
            self._note_end()
        except BaseException as trouble:
            self._abandon()
            if isinstance(trouble, Interrupted | KeyboardInterrupt):
                self._note("interrupted")
            elif isinstance(trouble, BenchError):
                self._note("stopped" if isinstance(trouble, DeviceStopped) else "error", str(trouble))
            raise

    @abstractmethod
    def _open(self, greet: bool, revive: bool) -> bool:
        """Looks for a sign of life."""

    @abstractmethod
    def _finish_steps(self) -> None:
        """Waits for what the last step left under way."""

    @abstractmethod
    def _close(self, alive: bool, cut_short: bool) -> None:
        """Waits out the deadlines, puts the device back as it was, and looks for a last sign of life."""

    @abstractmethod
    def _abandon(self) -> None:
        """Puts the device back without the trace, which may be the very thing that failed."""
