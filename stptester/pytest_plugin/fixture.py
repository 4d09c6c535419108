"""What the `stp` fixture offers: the steps of a scenario file as methods, and `check`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from stptester.bench.checks import parse_check
from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError
from stptester.pytest_plugin.live import LiveScenario

__tracebackhide__ = True

_Record = TypeVar("_Record")
_Words: TypeAlias = str | Sequence[str]
_Data: TypeAlias = bytes | str
_Flags: TypeAlias = bool | Sequence[bool]
_Amounts: TypeAlias = int | str | Sequence[int | str]


class Stp:
    """One scenario: steps, then checks. A list stands for each of its values in turn.

    A step that the bench cannot do, or does not allow, skips the test. A wrong argument is a ValueError.
    """

    def __init__(self, scenario: LiveScenario) -> None:
        self._scenario = scenario

    def send(
        self,
        kind: _Words,
        *,
        guaranteed: _Flags = True,
        size: _Amounts = "usual",
        fault: _Words = "none",
        id: str | int = "fresh",
        count: int | str = 1,
        repeat: int = 0,
        together: bool = False,
        same_payload: bool = False,
        then: str = "nothing",
        payload: _Words | bytes = "random",
        vary: _Words = "nothing",
        application: int | None = None,
        fields: Mapping[str, int] | None = None,
        raw: _Data | None = None,
    ) -> None:
        """The tester sends packets: "command", "urgent", "general" or "ack"."""
        packets = {"guaranteed": guaranteed, "size": size, "fault": fault, "id": id, "count": count}
        self._step(
            send=kind,
            **packets,
            repeat=repeat,
            together=together,
            same_payload=same_payload,
            then=then,
            payload=payload,
            vary=vary,
            application=application,
            fields=None if fields is None else dict(fields),
            raw=raw,
        )

    def burst(self, kind: str, *, guaranteed: bool = True) -> None:
        """The tester sends more messages back to back than the device can hold."""
        self._step(burst=kind, guaranteed=guaranteed)

    def request(
        self,
        kind: _Words,
        *,
        guaranteed: _Flags = True,
        size: _Amounts = "usual",
        count: int | str = 1,
        ignore: _Amounts = 0,
        wrong_ack: _Words = "none",
        payload: _Words = "random",
        vary: _Words = "nothing",
    ) -> None:
        """The device is made to send packets, of which the tester ignores the first `ignore` sendings."""
        self._step(
            request=kind,
            guaranteed=guaranteed,
            size=size,
            count=count,
            ignore=ignore,
            wrong_ack=wrong_ack,
            payload=payload,
            vary=vary,
        )

    def acknowledge(self, which: str) -> None:
        """The tester stops ignoring "all" packets, or the "newest" or "oldest"."""
        self._step(acknowledge=which)

    def console(self, command: str) -> None:
        """Tells the device to "hold", "release", "flush" or "reset"."""
        self._step(console=command)

    def set(self, timer: _Words, *, to: str, per_packet: str = "0ms") -> None:
        """Changes the device's timers until the scenario ends."""
        self._step(set=timer, to=to, per_packet=per_packet)

    def wait(self, duration: str) -> None:
        """Serves the link for a duration such as "2*resend + 5ms", or until all is "settled"."""
        self._step(wait=duration)

    def queue(self, priorities: Sequence[str]) -> None:
        """Packets of these priorities line up in this order behind a hold, and are then released."""
        self._step(queue=priorities)

    def codes(self, kind: str, *, to: str) -> None:
        """Every "time" or "interrupt" code goes to the "device" or the "tester"."""
        self._step(codes=kind, to=to)

    def restart(self) -> None:
        """The tester restarts the link."""
        self._step(restart="link")

    def round(self, which: str) -> None:
        """A short round of every mechanism and kind: "packets" or "console"."""
        self._step(round=which)

    def mix(self, steps: int) -> None:
        """So many steps, drawn by the run's seed from whatever the bench can do."""
        self._step(mix=steps)

    def command(
        self,
        kind: _Words,
        *,
        length: _Amounts = "usual",
        increment: _Flags = True,
        reply: _Flags = True,
        fault: _Words = "none",
        data: _Words = "random",
        offset: int | Sequence[int] = 0,
        reply_address: _Data | Sequence[_Data] | None = None,
        initiator: int | Sequence[int] | None = None,
        transaction: int | Sequence[int] | None = None,
    ) -> None:
        """RMAP: a "read", "write", "verified-write" or "rmw" in scratch, which is then read back."""
        shape = {"length": length, "increment": increment, "reply": reply, "fault": fault, "data": data}
        fields = {"reply_address": reply_address, "initiator": initiator, "transaction": transaction}
        self._step(command=kind, **shape, offset=offset, **fields)

    def read(
        self,
        address: int,
        *,
        length: int | None = None,
        expect: _Data | None = None,
        mask: _Data | None = None,
        increment: bool = True,
        count: int = 1,
    ) -> None:
        """RMAP: reads an address that the bench file calls readable."""
        self._step(read=address, length=length, expect=expect, mask=mask, increment=increment, count=count)

    def write(self, address: int, data: _Data, *, verify: bool = False, increment: bool = True) -> None:
        """RMAP: writes an address that the bench file calls writable."""
        self._step(write=address, data=data, verify=verify, increment=increment)

    def sweep(self) -> None:
        """RMAP: writes all of scratch, and then reads it."""
        self._step(sweep="scratch")

    def overlap(self, rounds: int) -> None:
        """RMAP: so many rounds of commands back to back."""
        self._step(overlap=rounds)

    def check(
        self,
        formula: str | None = None,
        *,
        like: str | None = None,
        rule: str | None = None,
        says: str | None = None,
        over: str | None = None,
        doubt: str | None = None,
        optional: bool | None = None,
    ) -> None:
        """Ends the scenario, and asserts a formula, or the common check named by `like`, on its trace."""
        table: dict[str, Any] = {
            "formula": formula,
            "like": like,
            "rule": rule,
            "says": says,
            "over": over,
            "doubt": doubt,
        }
        table |= {"optional": optional}
        self._scenario.check(_read(lambda file: parse_check(file, table, (), self._scenario.protocol)))

    def _step(self, **table: Any) -> None:
        lists = {key: _as_written(value) for key, value in table.items() if value is not None}
        protocol, name = self._scenario.protocol, next(iter(table))
        if name not in protocol.steps:
            raise ValueError(f"{protocol.title} has no step '{name}'")
        self._scenario.perform(_read(lambda file: file.convert(lists, protocol.steps[name])))


def _as_written(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_as_written(each) for each in value]
    return value.hex() if isinstance(value, bytes) else value


def _read(convert: Callable[[TomlFile], _Record]) -> _Record:
    """Arguments go through the reader of scenario files, so that both take and refuse the same."""
    try:
        return convert(TomlFile(Path(), "", {}))
    except InputError as error:
        raise ValueError(error.cause.removeprefix("rule: ").removeprefix("like: ")) from None
