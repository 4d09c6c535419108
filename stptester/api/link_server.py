"""Keeps a real link served while the script that drives it is busy with something else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Thread

from stptester.session.open_scenario import OpenScenario

# Half of the shortest absence from the link that counts as a stall.
_LOOK_EVERY_S = 0.0005


class LinkServer:
    """Its thread ends with the scenario. Virtual time passes only inside a call, and so needs none."""

    def __init__(self, scenario: OpenScenario, virtual_time: bool) -> None:
        self._scenario = scenario
        self._turn = Lock()
        self._trouble: Exception | None = None
        if not virtual_time:
            Thread(target=self._serve, name="stptester link", daemon=True).start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The caller has the link to itself. Raises what the thread could not record in the trace."""
        with self._turn:
            trouble, self._trouble = self._trouble, None
            if trouble:
                raise trouble
            yield

    def _serve(self) -> None:
        while self._scenario.conductor:
            time.sleep(_LOOK_EVERY_S)
            with self._turn:
                try:
                    if conductor := self._scenario.conductor:
                        with self._scenario.stepping():
                            conductor.traffic.wait(0)
                except Exception as trouble:
                    self._trouble = trouble
