"""The lives of control codes, from the link to the application and back."""

from dataclasses import dataclass

from spwlink import ControlCode
from stptester.records import Record
from stptester.stpiss.observer.scene import PacketHistory, Scene


@dataclass(eq=False)
class _Code(PacketHistory):
    value: int
    to_device: bool
    began_ns: int
    passed: bool = False


class Codes:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._codes: list[_Code] = []

    def began(self, seen: Record, value: int, *, to_device: bool) -> None:
        atoms = (_type_of(value), *["priming"] * (seen.role == "priming"))
        code = _Code(self._scene.next_number(), atoms, value, to_device, seen.t)
        if not self._scene.passive:
            self._codes.append(code)
        self._scene.label(seen, code, "tester", "snd_code" if to_device else "code_req")

    def passed(self, seen: Record, value: int, *, to_device: bool) -> None:
        atoms = ("iut", "code_ind") if to_device else ("tester", "rcv_code")
        same = [code for code in self._codes if (code.value, code.to_device) == (value, to_device)]
        if not same:
            # A network has time-codes of its own, and a router passes them both ways.
            self._scene.label(seen, None, *atoms, _type_of(value), "background")
            return
        code = min(same, key=lambda code: (code.passed, "priming" in code.atoms))
        # A device that is time master sends every value by itself.
        own = not to_device and ControlCode(value).is_time_code
        self._scene.label(seen, code, *atoms, *["surplus"] * (code.passed and not own))
        code.passed = True

    def deadline_ns(self) -> int:
        scene = self._scene
        return max(
            (
                code.began_ns
                + (scene.quiet_ns if code.passed else scene.console_within_ns + scene.ack_within_ns)
                for code in self._codes
            ),
            default=0,
        )


def _type_of(value: int) -> str:
    return "time_code" if ControlCode(value).is_time_code else "interrupt"
