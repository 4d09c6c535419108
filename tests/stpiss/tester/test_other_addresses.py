"""A node may own several logical addresses, so one beside its own is foreign only if the bench says so."""

import pytest

from tests.bench.rigs import RIG, Tapped, plug_in

DIRECT = 'link.direct = true\ndevice.allow = ["foreign"]\n'


@pytest.mark.parametrize(
    ("declared", "tried"),
    [
        ("", set()),
        ("device.other_addresses = []", {0x3F, 0x41, 0xC0}),
        ("device.other_addresses = [0x41]", {0x3F, 0xC0}),
    ],
)
def test_neighbouring_addresses_are_tried_unless_they_may_be_its_own(run, monkeypatch, declared, tried):
    unit = plug_in(monkeypatch, Tapped(DIRECT, view="link"))
    done = run("receive/foreign/general", "--link", RIG, bench=DIRECT + declared)
    assert done.code == 0
    assert {item.data[0] for item in unit.items} - {0x40, 0xFD} == tried
    assert ("other_addresses" in done.out) == (len(tried) < 3)
