"""The frame of every scenario, from its opening probe to its end record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stptester.errors import BenchError, BenchLostError, DeviceStopped, Disturbed, Interrupted, Unsupported
from stptester.protocol import Caller, Conductor, Plan
from stptester.records import ScenarioHeader
from stptester.trace.recorder import Recorder
from stptester.trace.trace import Trace

_EVENTS: dict[type[BaseException], str] = {
    Unsupported: "skip",
    Disturbed: "disturbance",
    DeviceStopped: "stopped",
    Interrupted: "interrupted",
    KeyboardInterrupt: "interrupted",
}


class OpenScenario:
    """Whatever ends it early is recorded in its trace. A lost bench and an interruption are not raised."""

    def __init__(
        self, recorder: Recorder, conductor: Conductor | None, on_end: Callable[[bool], None]
    ) -> None:
        """With no conductor it is over at once. `on_end` is told whether the bench was lost."""
        self.recorder = recorder
        #: None once the scenario is over.
        self.conductor = conductor
        self.caller: Caller | None = None
        self.alive = False
        self._on_end = on_end

    def begin(self, header: ScenarioHeader, greet: bool, revive: bool, called: bool) -> None:
        """With no sign of life it is over at once. A script goes on, since it may wake the unit."""
        assert self.conductor
        self.caller = self.conductor.caller() if called else None
        with self._abandoning_on_trouble():
            self.conductor.traffic.read_backlog()
            self.alive = header.probed and self.conductor.open(greet, revive)
        if not (self.alive or header.scripted):
            self.end()

    def perform(self, plan: Plan) -> object:
        """Gives a Python call's result."""
        if conductor := self.conductor:
            with self.stepping():
                for omission in plan.omitted:
                    conductor.traffic.note("omitted", omission)
                return (self.caller.call if self.caller else conductor.perform)(plan.steps)
        return None

    def end(self, cause: BaseException | None = None) -> Trace:
        """`cause` is treated as if a step had raised it."""
        if conductor := self.conductor:
            with self.stepping():
                if cause:
                    raise cause
                conductor.finish_steps()
        with self._abandoning_on_trouble():
            self._close(cut_short=False)
        return self.recorder.trace()

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """For any use of the conductor. Trouble with a step closes the scenario in good order."""
        with self._abandoning_on_trouble():
            try:
                yield
            except BenchLostError:
                raise
            except (Unsupported, Disturbed, BenchError) as trouble:
                self._note(trouble)
                self._close(cut_short=True)

    @contextmanager
    def _abandoning_on_trouble(self) -> Iterator[None]:
        try:
            yield
        except BaseException as trouble:
            if self.conductor is None:
                raise
            try:
                self.conductor.abandon()
                if isinstance(trouble, BenchError | Interrupted | KeyboardInterrupt):
                    self._note(trouble)
            finally:
                self._release(lost=isinstance(trouble, BenchLostError))
            if not isinstance(trouble, BenchLostError | Interrupted):
                raise

    def _close(self, cut_short: bool) -> None:
        if self.conductor:
            self.conductor.close(self.alive, cut_short)
            self.conductor.traffic.note_end()
            self._release(lost=False)

    def _note(self, trouble: BaseException) -> None:
        assert self.conductor
        self.conductor.traffic.note(_EVENTS.get(type(trouble), "error"), str(trouble))

    def _release(self, lost: bool) -> None:
        self.conductor = None
        self.recorder.close()
        self._on_end(lost)
