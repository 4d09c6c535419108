"""Control codes, from the link to the application and back."""

from dataclasses import dataclass

from spwlink import ControlCode
from stptester.records import Record
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import PacketHistory


@dataclass(eq=False)
class _Code(PacketHistory):
    value: int
    to_device: bool
    began_ns: int
    passed: bool = False


class Codes:
    def __init__(self, context: Context) -> None:
        self._windows, self._labeller = context.windows, context.labeller
        self._codes: list[_Code] = []

    def began(self, record: Record, value: int, *, to_device: bool) -> None:
        atoms = (_type_of(value), "priming") if record.role == "priming" else (_type_of(value),)
        code = _Code(self._labeller.next_number(), atoms, value, to_device, record.t)
        self._codes.append(code)
        self._labeller.label(record, code, "tester", "snd_code" if to_device else "code_req")

    def passed(self, record: Record, value: int, *, to_device: bool) -> None:
        atoms = ["iut", "code_ind"] if to_device else ["tester", "rcv_code"]
        same = [code for code in self._codes if (code.value, code.to_device) == (value, to_device)]
        if not same:
            # A network has time-codes of its own, and a router passes them both ways.
            self._labeller.label(record, None, *atoms, _type_of(value), "background")
            return
        code = min(same, key=lambda code: (code.passed, "priming" in code.atoms))
        # A device that is time master sends every value by itself.
        from_time_master = not to_device and ControlCode(value).is_time_code
        if code.passed and not from_time_master:
            atoms.append("surplus")
        self._labeller.label(record, code, *atoms)
        code.passed = True

    def deadline_ns(self) -> int:
        windows = self._windows
        return max(
            (
                code.began_ns
                + (windows.quiet_ns if code.passed else windows.console_within_ns + windows.ack_within_ns)
                for code in self._codes
            ),
            default=0,
        )


def _type_of(value: int) -> str:
    return "time_code" if ControlCode(value).is_time_code else "interrupt"
