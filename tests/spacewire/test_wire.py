from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from stptester.spacewire.wire.decoder import Decoder
from stptester.spacewire.wire.encoder import Encoder
from stptester.spacewire.wire.symbols import SPOILT, TIME_CODE, Symbol

SYMBOLS = st.one_of(st.integers(0, Symbol.FCT), st.just(Symbol.NULL), st.integers(TIME_CODE, TIME_CODE + 255))


def levels_of(symbols, then=Encoder.stop):
    encoder = Encoder()
    encoder.start()
    for symbol in symbols:
        encoder.send(symbol)
    then(encoder)
    return [level for _, level in encoder.until(10**6)[0]]


def decoded(levels):
    decoder = Decoder()
    found = (decoder.take(100 * at, str(level // 2)) for at, level in enumerate(levels))
    return [each.symbol for each in found if each]


def test_the_bits_are_those_of_the_standards_figures():
    """The first NULL (Rev.1 figure 5-17), and 0x5C followed by a NULL (figure 5-15)."""
    levels = levels_of([Symbol.NULL, 0x5C, Symbol.NULL])
    assert "".join(str(level // 2) for level in levels[:26]) == "01110100" + "1000111010" + "01110100"
    assert levels[0] == 1


@given(st.lists(SYMBOLS, max_size=20))
def test_what_is_encoded_is_decoded_and_a_stop_adds_nothing(symbols):
    sent = [Symbol.NULL, *symbols, Symbol.NULL]
    levels = levels_of(sent)
    assert decoded(levels) in (sent, sent[:-1])
    assert levels[-1] == 0
    assert all(one ^ two in (1, 2) for one, two in pairwise([0, *levels]))


@given(SYMBOLS)
def test_a_character_with_wrong_parity_is_withheld(symbol):
    levels = levels_of([Symbol.NULL, symbol + SPOILT, Symbol.NULL, Symbol.NULL])
    assert decoded(levels)[:2] == [Symbol.NULL, Symbol.PARITY_ERROR]


@given(SYMBOLS)
def test_a_break_is_a_parity_error(symbol):
    assert Symbol.PARITY_ERROR in decoded(levels_of([Symbol.NULL, symbol], Encoder.break_off))
