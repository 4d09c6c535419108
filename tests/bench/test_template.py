import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from stptester.bench.bench_file import load_bench
from stptester.settings import decode_custom, encode_custom
from stptester.stpiss.settings import Bench

ROOT = Path(__file__).parents[2]
DEFAULTS = msgspec.to_builtins(Bench(), enc_hook=encode_custom)


def keys_of(table, prefix=""):
    for key, value in table.items():
        yield from keys_of(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]


def test_the_file_holds_the_defaults_and_stays_provisional(cli):
    assert cli("init").code == 0
    bench = load_bench(Path("bench.toml"))
    assert bench == Bench()
    assert bench.layout.provisional


def test_the_file_names_every_key(cli):
    cli("init")
    uncommented = re.sub(r"(?m)^# (\w+ = )", r"\1", Path("bench.toml").read_text())
    assert set(keys_of(tomllib.loads(uncommented))) == set(keys_of(DEFAULTS))


def test_the_file_runs_as_it_is(cli):
    cli("init")
    finished = cli("run", "receive/ack/general", "--bench", "bench.toml")
    assert finished.code == 0
    assert "PROVISIONAL LAYOUT" in finished.out


@pytest.mark.parametrize("url", ["star://123?link=2", r'star://?library=C:\STAR "é😀"\lib'])
def test_the_link_is_written_as_given(cli, url):
    assert cli("init", "lab.toml", "--link", url).code == 0
    assert load_bench(Path("lab.toml")).link.url == url


def test_only_force_overwrites(cli):
    Path("bench.toml").write_text("# mine")
    refused = cli("init")
    assert (refused.code, Path("bench.toml").read_text()) == (2, "# mine")
    assert "--force" in refused.err
    assert cli("init", "--force", "--link", "stra://").code == 2
    assert Path("bench.toml").read_text() == "# mine"
    assert cli("init", "--force").code == 0
    assert load_bench(Path("bench.toml")) == Bench()


@pytest.mark.parametrize(("name", "cause"), [(".", "is a folder"), ("no/bench.toml", "cannot be created")])
def test_a_bad_place_is_bad_usage(cli, name, cause):
    finished = cli("init", name, "--force")
    assert finished.code == 2
    assert cause in finished.err


def test_the_guide_gives_every_key_with_its_default():
    page = (ROOT / "docs/reference/bench.md").read_text()
    documented = {}
    for table, body in re.findall(r"(?ms)^(?:## Keys|### `\[(\w+)\]`)$(.*?)(?=^#)", page):
        for key, default in re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", body):
            value = tomllib.loads(f"it = {default.strip('`')}")["it"] if default.startswith("`") else None
            (documented.setdefault(table, {}) if table else documented)[key] = value
    assert set(keys_of(documented)) == {key for key in keys_of(DEFAULTS) if not key.startswith("layout.")}
    assert msgspec.convert(documented, Bench, dec_hook=decode_custom) == Bench()


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples/benches").glob("*.toml")), ids=lambda path: path.stem
)
def test_each_example_has_a_good_link_and_is_ready_on_the_simulator(cli, path):
    assert cli("list", "receive/ack", "--bench", path).code == 0
    assert cli("doctor", "--bench", path, "--link", "sim://").code == 0
