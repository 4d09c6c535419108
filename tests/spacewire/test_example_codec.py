"""The suite on the example codec under GHDL. `selftest --protocol spacewire` gives each variant all of it."""

import json
import re
from pathlib import Path

import pytest

from stptester.bench.checks import common_checks
from stptester.bench.clauses import read_standard
from stptester.judge.labelling import label_anew
from stptester.spacewire.rules import RULES
from stptester.spacewire.simulator import DEFECTS, DEVICES
from stptester.trace.reader.traces import read_trace

EXAMPLE = Path(__file__).parents[2] / "examples" / "hdl" / "spacewire"
PINS_ALONE = 'protocol = "spacewire"\n[spacewire]\nmax_rate = 20\n'
#: Where a defect shows only in another rule's scenario.
SHOWN_BY = dict.fromkeys(
    ["wrong-parity-after-eep", "esc-before-eep", "hesitates"], "spacewire/transfer/from-host"
)
SHOWN_BY["range-check"] = "spacewire/credit-fct/eighth"

pytestmark = [pytest.mark.unix("process groups"), pytest.mark.needs("ghdl")]


def on(variant, key="defect"):
    return "--protocol", "spacewire", "--link", f"sim://?{key}={variant}"


def failed(done):
    return {rule for rule, verdict in done.rules.items() if verdict == "fail"}


def test_each_rule_has_a_defect_and_each_variant_is_in_the_codec():
    assert {defect.rule for defect in DEFECTS.values()} == set(RULES)
    in_codec = set(re.findall(r'(?:has|unless|timer_of)\("([\w-]+)"', (EXAMPLE / "codec.vhd").read_text()))
    assert in_codec == {*DEFECTS, *DEVICES} - {"ordinary"}


@pytest.mark.parametrize("issue", ["2019", "2008"])
def test_each_rule_of_the_standard_counts_for_a_clause(issue):
    standard = read_standard("spacewire", f"clauses_{issue}.toml")
    cited = {rule for rule in RULES if standard.tested_by(rule, "")}
    cited |= {
        each.rule
        for each in common_checks("spacewire").values()
        if standard.tested_by(each.rule, each.formula)
    }
    assert cited >= {name for name, rule in RULES.items() if rule.basis == "standard"}


@pytest.mark.parametrize("name", DEFECTS)
def test_a_defect_fails_its_rule_and_no_other(run, name):
    rule = DEFECTS[name].rule
    done = run(SHOWN_BY.get(name, rule), *on(name))
    assert (done.code, failed(done)) == (1, {rule})


@pytest.mark.parametrize("device", ["quick-timers", "slow-timers", "finishes-character"])
def test_timers_at_their_limits_pass(run, device):
    timed = "error-reset", "started-timeout", "connecting-timeout", "disconnect", "before-null"
    assert run(*timed, *on(device, "device")).code == 0


def test_a_design_with_no_host_side_that_waits_for_a_null_passes_what_its_pins_show(run):
    done = run(*on("only-auto-starts", "device"))
    assert done.code == 0
    assert list(done.rules.values()).count("pass") == 26
    assert 'add "data" to `connected`' in done.out
    assert "waits for a NULL" in done.out


def test_the_timers_are_measured(run):
    done = run("error-reset", "spacewire/disconnect/time", *on("ordinary", "device"))
    times = {each["what"].split()[0]: each["least_ns"] for each in done.report["measurements"]}
    assert times["disconnect"] == pytest.approx(850, abs=20)
    assert times["ErrorReset"] == pytest.approx(6400, abs=100)
    assert times["ErrorWait"] == pytest.approx(12_800, abs=100)
    assert times["bit"] == 100
    assert "0.727 us to 1.000 us" in done.out


def test_a_late_start_fails_only_if_the_design_is_known_to_hold_link_start(run):
    link = "--link", "sim://?defect=long-wait"
    unknown = run("spacewire/reset-wait", *link, bench=PINS_ALONE)
    assert (unknown.code, "link_start = true" in unknown.out) == (0, True)
    assert run("spacewire/reset-wait", *link, bench=f"{PINS_ALONE}link_start = true").code == 1


def test_a_failure_shows_the_wire_and_replays_to_the_same(run, cli):
    done = run("spacewire/parity-first/n-chars", *on("acts-before-parity"))
    assert "clause 5.4.2c" in done.out
    assert re.search(
        r"\d\.\d{3} us  tester -> device  0xDE\n.* us  tester -> device  a wrong parity bit", done.out
    )
    html = (done.folder / "report.html").read_text()
    assert 'class="waveform"' in html
    assert '<g class="faulty"><title>a wrong parity bit</title>' in html
    again = cli("replay", done.folder, "--out", "again")
    assert (again.code, "wrong parity" in again.out) == (1, True)
    assert cli("compare", done.folder, "again").code == 0
    assert "the host receives 0xDE" in cli("show", *done.folder.glob("*.jsonl")).out


def test_only_the_issue_of_2008_forbids_a_tick_on_a_repeated_time_code(run, cli):
    done = run("spacewire/time-code-in/ticks", *on("ticks-on-every-code", "device"))
    assert done.code == 0
    Path("old.toml").write_text('protocol = "spacewire"\n[spacewire]\nissue = "2008"\nconnected = ["ticks"]')
    assert cli("replay", done.folder, "--bench", "old.toml", "--out", "old").code == 1
    clauses = json.loads(Path("old/report.json").read_text())["clauses"]
    assert "8.12.2i" in [each["id"] for each in clauses if each["verdict"] == "fail"]


def test_labelling_a_trace_anew_gives_the_same_states(run):
    done = run("spacewire/restart/errors", "spacewire/error-reset", *on("ordinary", "device"))
    for trace in map(read_trace, done.folder.glob("*.jsonl")):
        assert list(label_anew(trace.start, trace.records())) == list(trace.records())


def test_the_bench_file_that_init_writes_runs_on_the_example(run, cli):
    assert cli("init", "--protocol", "spacewire").code == 0
    assert run("escape", "--bench", "bench.toml").code == 0


def fit(cli, ports):
    cli("init", "--hdl", "vhdl", "--protocol", "spacewire")
    bench, tb = Path("bench.toml"), Path("tb.vhd")
    bench.write_text(bench.read_text().replace('"tb.vhd"', f'"{EXAMPLE / "codec.vhd"}", "tb.vhd"'))
    pins = "clk, d_to_design, s_to_design, d_from_design, s_from_design"
    design = f"design : entity work.codec generic map (50) port map ({pins}, {ports}); --"
    tb.write_text(tb.read_text().replace("  -- design :", design))


def test_a_codec_fits_into_what_init_writes_and_open_ports_are_skipped(run, cli):
    fit(cli, "rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready")
    doctor = cli("doctor", "--bench", "bench.toml")
    assert (doctor.code, "crossed the codec in each direction" in doctor.out) == (0, True)
    done = run("eep", "time-code-out", "start-modes", "--bench", "bench.toml", "--wave")
    assert [done.rules[rule] for rule in ("eep", "time-code-out", "start-modes")] == [
        "pass",
        "skipped",
        "skipped",
    ]
    assert "tick_out of spw_link, which the test bench does not drive" in done.out
    assert list(done.folder.glob("*.ghw"))


@pytest.mark.parametrize("language", ["vhdl", pytest.param("verilog", marks=pytest.mark.needs("iverilog"))])
def test_a_test_bench_with_no_design_passes_nothing(run, cli, language):
    cli("init", "--hdl", language, "--protocol", "spacewire")
    done = run("--bench", "bench.toml", "--link", "hdl://?start_within=50us")
    assert (done.code, "pins never moved" in done.out) == (3, True)
    assert "pass" not in done.rules.values()


@pytest.mark.parametrize(
    ("variant", "rule"), [("eight-fcts", "fct-limit"), ("wrong-parity", "encoding"), ("ordinary", None)]
)
def test_a_link_error_fails_its_rule_under_another_protocol(run, cli, variant, rule):
    rmap = EXAMPLE.parent / "rmap"
    for name in ("pins.toml", "rmap_target.vhd", "tb_pins.vhd", "../spacewire/codec.vhd"):
        text = (
            (rmap / name).read_text().replace(':= "ordinary"', f':= "{variant}"').replace("../spacewire/", "")
        )
        Path(Path(name).name).write_text(
            text.replace('tx_data = "100000001" and has("wrong-parity-after-eep")', 'has("wrong-parity")')
        )
    done = run("rmap/key/read", "--bench", "pins.toml")
    assert (done.code, failed(done)) == ((1, {rule}) if rule else (0, set()))
    assert ("encoding" in done.rules) == (rule == "encoding")
    assert cli("replay", done.folder).code == done.code


def test_the_pins_of_a_whole_rmap_node_are_tested_in_its_own_test_bench(run):
    rmap = EXAMPLE.parent / "rmap"
    for name in ("rmap_target.vhd", "tb_pins.vhd", "../spacewire/codec.vhd"):
        Path(Path(name).name).write_text((rmap / name).read_text())
    link = (rmap / "pins.toml").read_text().partition("[device]")[0].replace('"rmap"', '"spacewire"')
    link = link.replace("../spacewire/", "")
    done = run("parity", "spacewire/fct-return/end-markers", "eep", bench=link)
    assert [done.rules[rule] for rule in ("parity", "fct-return", "eep")] == ["pass", "pass", "skipped"]
    wrong = run("parity", bench=f'{link}[spacewire]\nconnected = ["data"]')
    assert (wrong.code, "has no spw_link" in wrong.out) == (3, True)
