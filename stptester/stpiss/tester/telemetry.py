"""A `request` step on a device that cannot be asked: the tester waits for telemetry of that kind."""

import math

from stptester.errors import Unsupported
from stptester.stpiss.node.semantics import DATA_KINDS
from stptester.stpiss.observer.run.request import PendingRequest
from stptester.stpiss.observer.run.telemetry import SEVERAL
from stptester.stpiss.tester.chooser import AckPlan, TelemetryChooser, Wanted
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.wire.packet import Kind
from stptester.text import format_ms

# Whether a false id is safe may depend on the packet's own, so a few packets are tried.
_MOST_PASSED_OVER = 4


class TelemetrySteps:
    def __init__(self, tester: LowerTester, chooser: TelemetryChooser) -> None:
        self._tester = tester
        self._chooser = chooser
        #: What was waited for in vain, and is not waited for again.
        self._missing: set[tuple[Kind, bool]] = set()
        self._omissions: list[str] = []

    def await_packet(self, kind: Kind, guaranteed: bool, plan: AckPlan) -> PendingRequest | None:
        """None, with a note in the trace, if no suitable packet comes."""
        if (kind, guaranteed) in self._missing:
            return None
        wanted = Wanted(kind, guaranteed, plan)
        if self._await_choice(wanted):
            return self._tester.observer.requests.asked[-1]
        packet = f"{'guaranteed' if guaranteed else 'non-guaranteed'} {kind} packet"
        if wanted.passed_over:
            why = (
                f"the wrong ack '{plan.wrong_ack}' for a {packet} could have been the correct ack for"
                " another packet"
            )
        else:
            self._missing.add((kind, guaranteed))
            within = format_ms(self._tester.bench.timing.telemetry_within)
            why = f"the device sent no {packet} within telemetry_within, {within}"
        self._omissions.append(why)
        self._tester.note("omitted", f"one step was not run: {why}")
        return None

    def require_some(self) -> None:
        """A device need not send every kind, so steps that found nothing to judge skip their scenario."""
        if self._omissions and not self._tester.observer.requests.asked:
            raise Unsupported(self._omissions[0])

    def follow_up_early_stops(self) -> None:
        """One packet whose resends stop early proves nothing, so further ones are left unacknowledged."""
        tester, telemetry = self._tester, self._chooser.telemetry
        if not any(each.awaits_ack for each in telemetry.asked):
            return
        tester.settle()
        for kind in DATA_KINDS:
            for _ in range(SEVERAL - 1):
                if telemetry.may_give_up(kind):
                    self.await_packet(kind, True, AckPlan(ignore=math.inf))
                    tester.settle()

    def _await_choice(self, wanted: Wanted) -> bool:
        tester, chooser = self._tester, self._chooser
        tester.wait(max(tester.observer.windows.steady_from_ns - tester.now_ns(), 0))
        chooser.wanted, tried = wanted, 0

        def one_came() -> bool:
            return chooser.wanted is None or wanted.passed_over > tried

        while chooser.wanted and tried < _MOST_PASSED_OVER:
            if not tester.wait(tester.bench.timing.telemetry_within, one_came):
                break
            tried = wanted.passed_over
        chosen, chooser.wanted = chooser.wanted is None, None
        return chosen
