import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spwlink import Capability, LinkUrl, OpenError, UrlError, capabilities_of, open_link, registry
from spwlink.settings import SerialSettings, TcpSettings


def test_a_loosely_typed_url_reads_as_a_clean_one():
    url = LinkUrl.parse(" SIM://Unit?Rate=1e+2& view = Link &n=0x10&on=YES&wait=1.5 MS&dir=C:\\a+b%26c& \r\n")
    assert (url.scheme, url.target) == ("sim", "Unit")
    assert url.number("rate", 1, 0, 100) == 100
    assert url.choice("view", ["link", "inside"], "inside") == "link"
    assert url.integer("n", 0, 0, 16) == 16
    assert url.flag("on", False) is True
    assert url.duration_ns("wait", 0) == 1_500_000
    assert url.text("dir", None) == "C:\\a+b&c"
    assert url.text("absent", "default") == "default"
    url.refuse_unknown()


@pytest.mark.parametrize(
    ("value", "read", "says"),
    [
        ("", lambda url: url.text("x", ""), "needs a value"),
        ("insde", lambda url: url.choice("x", ["link", "inside"], ""), "did you mean 'inside'"),
        ("zzz", lambda url: url.choice("x", ["link", "inside"], ""), "known are inside, link"),
        ("1.5", lambda url: url.integer("x", 0, 0, 9), "whole number from 0 to 9, not '1.5'"),
        ("10", lambda url: url.integer("x", 0, 0, 9), "from 0 to 9"),
        ("nan", lambda url: url.number("x", 0, 0, 1), "number from 0 to 1"),
        ("maybe", lambda url: url.flag("x", False), "true or false"),
        ("20", lambda url: url.duration_ns("x", 0), "a unit"),
        ("-1ms", lambda url: url.duration_ns("x", 0), "a unit"),
    ],
)
def test_a_bad_value_says_what_is_expected(value, read, says):
    with pytest.raises(UrlError, match=says):
        read(LinkUrl.parse(f"a://?x={value}"))


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("192.168.1.100:10030", "not a link URL"),
        ("star://%1b[2J", "not a link URL"),
        ("star://" + "x" * 2000, "limit of 2000"),
        ("sstdp://host", "did you mean 'ssdtp'"),
        ("ssdtp://", "HOST:PORT"),
        ("ssdtp://host:70000", "HOST:PORT"),
        ("ssdtp://host:0", "HOST:PORT"),
        ("ssdtp://host/path", "HOST:PORT"),
        ("ssdtp://a..b", "HOST:PORT"),
        ("ssdtp://host?interupts=true", "did you mean 'interrupts'"),
        ("ssdtp://host?rate=1&RATE=2", "twice"),
        ("ssdtp+serial://", "name the port"),
        ("ssdtp+serial://dev/ttyUSB0", "third slash"),
        ("star://?link=9", "from 1 to 8"),
        ("ssdtp://bridge?divider=64", "from 0 to 63"),
    ],
)
def test_a_bad_url_is_refused_before_anything_is_opened(url, says):
    with pytest.raises(UrlError, match=says):
        capabilities_of(url)


@given(st.sampled_from(["ssdtp://", "ssdtp+serial://x?baud=", "star://?", "ssdtp://h?rate=", ""]), st.text())
def test_any_text_gives_capabilities_or_a_printable_url_error(start, rest):
    try:
        assert Capability.EEP in capabilities_of(start + rest)
    except UrlError as error:
        assert str(error).isprintable()


def test_targets():
    assert TcpSettings.from_url(LinkUrl.parse("ssdtp://bridge/")).port == 10030
    assert TcpSettings.from_url(LinkUrl.parse("ssdtp://[::1]:5")).host == "::1"
    assert SerialSettings.from_url(LinkUrl.parse("ssdtp+serial://COM3")).device == "COM3"
    assert SerialSettings.from_url(LinkUrl.parse("ssdtp+serial:///dev/ttyUSB0")).device == "/dev/ttyUSB0"


def test_interrupts_must_be_asked_for():
    assert capabilities_of("ssdtp://h?interrupts=true") - capabilities_of("ssdtp://h") == {
        Capability.INTERRUPTS
    }


@pytest.fixture
def plug_ins(tmp_path, monkeypatch):
    package = tmp_path / "acme-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[spwlink.drivers]\nacme = acme_ok:open\nneedy = acme_needy:open\n"
    )
    (tmp_path / "acme_ok.py").write_text("def open(url, context): return url.target, context")
    (tmp_path / "acme_needy.py").write_text("import acme_absent_sdk")
    monkeypatch.syspath_prepend(tmp_path)
    registry._plug_ins.cache_clear()
    yield
    registry._plug_ins.cache_clear()


def test_a_plug_in_gets_the_url_and_the_context(plug_ins):
    assert open_link("ACME://box", context=7) == ("box", 7)
    assert capabilities_of("acme://box") is None


def test_a_missing_dependency_is_not_an_unknown_scheme(plug_ins):
    with pytest.raises(OpenError, match="acme_absent_sdk"):
        open_link("needy://")


def test_no_driver_is_loaded_until_it_is_opened():
    program = (
        "import sys; at_start = set(sys.modules); import spwlink, spwlink.loopback\n"
        "for url in 'star://', 'ssdtp+serial://COM3', 'sim://': spwlink.capabilities_of(url)\n"
        "print({'ctypes', 'usb', 'serial', 'stptester'} & set(sys.modules) - at_start)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
