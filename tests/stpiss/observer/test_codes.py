"""Time-codes and interrupt codes, in both directions."""

import pytest

from tests.stpiss.observer.exchanges import Exchange

TIME_CODE, INTERRUPT = 5, 0x81


def test_a_code_is_passed_to_the_application_once():
    exchange = Exchange()
    sent, first, second = (
        exchange.send(1, TIME_CODE),
        exchange.receive(2, "code 5"),
        exchange.receive(3, "code 5"),
    )
    assert sent.atoms == ("tester", "snd_code", "time_code")
    assert first.atoms == ("iut", "code_ind", "time_code")
    assert "surplus" in second.atoms
    assert sent.packet == first.packet == second.packet == 2


@pytest.mark.parametrize(("value", "surplus"), [(INTERRUPT, True), (TIME_CODE, False)])
def test_the_device_may_repeat_a_time_code_but_not_an_interrupt(value, surplus):
    exchange = Exchange()
    request, first = exchange.command(1, f"code {value}"), exchange.receive(2, value)
    assert (first.packet, first.atoms[:2]) == (request.packet, ("tester", "rcv_code"))
    assert ("surplus" in exchange.receive(3, value).atoms) == surplus


def test_a_code_of_the_network_is_background():
    state = Exchange().receive(1, TIME_CODE)
    assert (state.packet, state.atoms) == (None, ("tester", "rcv_code", "time_code", "background"))


def test_a_code_closes_sooner_once_it_has_been_passed_on():
    exchange = Exchange()
    exchange.send(1, INTERRUPT)
    assert exchange.deadline_ms == 1 + 500 + 2 * 20
    exchange.receive(2, f"code {INTERRUPT}")
    assert exchange.deadline_ms == 1 + 2 * 45
