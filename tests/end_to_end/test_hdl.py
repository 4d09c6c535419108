"""Whole runs on the example designs, with further defects written into copies of them."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from spwlink.server import Server
from stptester.bench.bench_file import load_bench

EXAMPLES = Path(__file__).parents[2] / "examples" / "hdl"
BENCH = ("--bench", "design/bench.toml")
#: Only the first of them meets the defects below.
THREE = ("rmap/key/read", "rmap/read-extra", "rmap/rmw-length")

pytestmark = [pytest.mark.unix("process groups"), pytest.mark.needs("ghdl", "iverilog")]


def copy_example(name="rmap"):
    shutil.copytree(EXAMPLES / name, "design", ignore=shutil.ignore_patterns("*.cf", "*.vvp"))
    Path("spacewire").mkdir()
    shutil.copy(EXAMPLES / "spacewire" / "codec.vhd", "spacewire")


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def on_a_wrong_key(statements):
    copy_example()
    edit("design/rmap_target.vhd", "then status := 3;", f"then status := 3; {statements}")


def verdicts(done):
    return [each["verdict"] for each in done.report["scenarios"]]


def test_an_assertion_fails_one_scenario_in_the_simulators_words_also_on_replay(run, cli):
    on_a_wrong_key('report "key check overflow" severity failure;')
    done = run(*THREE, *BENCH)
    assert (done.code, verdicts(done)) == (1, ["fail", "pass", "pass"])
    assert "key check overflow" in done.report["scenarios"][0]["reason"]
    replayed = cli("replay", done.folder)
    assert replayed.code == 1
    assert "key check overflow" in replayed.out


def test_an_error_that_does_not_stop_ghdl_fails_its_scenario_also_on_replay(run, cli):
    on_a_wrong_key('report "key check overflow" severity error;')
    done = run(*THREE, *BENCH)
    assert (done.code, verdicts(done)) == (1, ["fail", "pass", "pass"])
    assert "key check overflow" in done.report["scenarios"][0]["reason"]
    replayed = cli("replay", done.folder)
    assert (replayed.code, "key check overflow" in replayed.out) == (1, True)


@pytest.mark.parametrize(
    ("statement", "code", "said"),
    [
        ('always @(posedge clk) if (deliver) $error("queue pointer out of range");', 1, "queue pointer"),
        ('initial $readmemh("missing.hex", payload);', 1, "Unable to open missing.hex"),
        ('always @(posedge clk) if (deliver) $warning("nearly full");', 0, "nearly full"),
        ('always @(posedge clk) if (deliver) $display("ERROR: bad CRC");', 0, "PASS"),
    ],
)
def test_an_error_in_icarus_fails_the_scenario_and_a_warning_is_shown(run, statement, code, said):
    copy_example("stp-iss")
    edit("design/tb.v", "endmodule", f"{statement}\nendmodule")
    done = run("receive/deliver/general", *BENCH)
    assert (done.code, said in done.out) == (code, True)


@pytest.mark.parametrize("options", [(), ("--jobs", 2), ("--wave",)], ids=["plain", "jobs", "wave"])
def test_a_warning_of_the_build_reaches_the_report_once(run, options):
    copy_example("stp-iss")
    edit("design/tb.v", ".rst(1'b0)", ".rst(2'b0)")
    done = run("receive/ack/general", "receive/ack/urgent", *BENCH, *options)
    assert done.code == 0
    assert sum("expects 1 bits, got 2" in each for each in done.report["warnings"]) == 1


def test_a_file_that_is_left_out_of_the_build_is_named_as_the_cause(run):
    shutil.copytree(Path(__file__).with_name("hdl_cases") / "ghdl-file-left-out-of-build", "design")
    done = run(THREE[0], *BENCH)
    assert (done.code, '"remote_memory" is not bound' in done.err) == (3, True)
    assert "no initial value" not in done.err


def with_eight_credits():
    copy_example()
    empty = "stored + granted = 0"
    room = "granted + 8 <= MOST_GRANTED and stored + granted + 8 < FIFO_SIZE"
    edit("spacewire/codec.vhd", room, f"{empty} after 2 us * boolean'pos({empty})")
    edit("design/pins.toml", "rate=25", "rate=10")


def test_a_codec_that_grants_eight_credits_passes_long_writes_also_on_replay(run, cli):
    with_eight_credits()
    done = run("rmap/write/lengths", "--bench", "design/pins.toml")
    assert done.code == 0
    assert "flow control delayed" in cli("show", next(done.folder.glob("*.jsonl"))).out
    assert cli("replay", done.folder, "--bench", "design/pins.toml").code == 0


def test_a_late_reply_still_fails_behind_eight_credits(run):
    with_eight_credits()
    edit("design/rmap_target.vhd", "then reply;", "then if size > 64 then wait for 40 us; end if; reply;")
    done = run("rmap/write/lengths", "--bench", "design/pins.toml")
    assert (done.code, done.rules["reply-once"]) == (1, "fail")


def test_ctrl_c_does_not_wait_for_a_hung_simulator(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    on_a_wrong_key('file_open(marker, "hung", write_mode); loop end loop;')
    edit("design/rmap_target.vhd", "library ieee;", "use std.textio.all; library ieee;")
    edit("design/rmap_target.vhd", "\nbegin", "\n  file marker : text;\nbegin")
    edit("design/bench.toml", "hdl://?", "hdl://?timeout=600s&")
    command = [sys.executable, "-m", "stptester", "run", THREE[0], *BENCH, "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not Path("design/hung").exists():
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert '"interrupted"' in next(Path("out").glob("*.jsonl")).read_text()


@pytest.mark.parametrize("example", ["rmap", "stp-iss"])
def test_simulate_serves_the_device_of_an_hdl_bench_file(cli, monkeypatch, example):
    monkeypatch.setattr(Server, "serve_forever", lambda _: None)
    done = cli("simulate", "--port", 0, "--bench", EXAMPLES / example / "bench.toml")
    assert (done.code, "ssdtp://" in done.out, "simulator" in done.out) == (0, True, False)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_hang_costs_one_scenario(run, jobs):
    on_a_wrong_key("wait;")
    done = run(*THREE, *BENCH, "--jobs", jobs)
    assert verdicts(done) == ["fail", "pass", "pass"]
    assert sorted(path.name[:3] for path in done.folder.glob("*.jsonl")) == ["001", "002", "003"]


def test_a_reply_that_never_ends_is_shown(run):
    on_a_wrong_key('put(x"67"); put(x"01"); wait;')
    (scenario,) = run(THREE[0], *BENCH).report["scenarios"]
    assert scenario["verdict"] == "fail"
    assert (
        "a packet from the device had no EOP or EEP after 2 bytes; it began with 67 01" in scenario["notes"]
    )


def test_unknown_levels_cost_only_the_scenarios_that_meet_them(run):
    on_a_wrong_key('put_word("0XXXXXXXX");')
    done = run("rmap/key", THREE[1], *BENCH)
    assert (done.code, verdicts(done)) == (3, ["error"] * 4 + ["pass"])
    assert "unknown level" in done.report["scenarios"][0]["reason"]


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_a_design_that_does_not_compile_is_a_bench_error(cli, command):
    on_a_wrong_key("oops")
    done = cli(command, *BENCH)
    assert done.code == 3
    assert "rmap_target.vhd:" in done.err


@pytest.mark.parametrize(
    ("example", "scenarios"),
    [
        ("rmap", ("rmap/key/read", "rmap/verify-protects/verified-write")),
        ("stp-iss", ("receive/ack/command", "receive/discard/command")),
    ],
)
def test_the_command_for_a_failure_repeats_it_with_a_waveform(run, cli, example, scenarios):
    copy_example(example)
    done = run(*scenarios, "--bench", "design/defect.toml", "--seed", 7)
    assert verdicts(done) == ["pass", "fail"]
    at_us, command = re.search(r"At ([\d.]+) us of simulation time. To repeat it: (.*)", done.out).groups()
    again = cli(*shlex.split(command)[1:], "--out", "again")
    assert again.code == 1
    assert f"At {at_us} us" in again.out
    (wave,) = Path("again").glob("*.vcd")
    assert "rx_valid" in wave.read_text()


def test_the_reports_name_the_simulator(run):
    copy_example()
    done = run(THREE[0], *BENCH)
    assert done.report["simulator"] == "GHDL"
    for text in done.out, (done.folder / "report.html").read_text("utf-8"):
        assert "SIMULATED" in text
        assert "a simulation in GHDL" in text


def test_times_are_shown_as_finely_as_the_deadlines_need(run, cli):
    on_a_wrong_key("wait;")
    done = run(THREE[0], *BENCH)
    for text in done.out, cli("replay", done.folder).out, cli("show", *done.folder.glob("*.jsonl")).out:
        assert re.search(r" 0\.\d{4} ms  end of observation", text)


def test_the_example_at_the_pins_outlives_a_link_restart(run):
    copy_example()
    assert verdicts(run("rmap/recover/restart", "--bench", "design/pins.toml")) == ["pass"]


@pytest.mark.parametrize(
    "link",
    ['url = "hdl://touch ran"', 'url = "hdl://"\nsimulator = { run = ["touch", "ran"] }'],
    ids=["in the URL", "in the table"],
)
def test_no_command_in_a_run_folder_is_run(run, cli, link):
    done = run("receive/ack/command", "--link", "sim://?defect=no-ack", bench=f"[link]\n{link}")
    for path in *done.folder.glob("*.jsonl"), done.folder / "report.json":
        edit(path, "sim://?defect=no-ack", "hdl://touch ran")
    cli("replay", done.folder)
    cli("show", next(done.folder.glob("*.jsonl")))
    cli("run", "--failed", done.folder)
    for command in "run", "list", "doctor", "listen":
        refused = cli(command, "--bench", done.folder / "bench.toml")
        assert refused.code == 2
        assert "run folder's copy" in refused.err
    assert cli("list", "--bench", "bench.toml").code == 0
    assert cli("init", "new.toml", "--link", "hdl://touch ran").code == 0
    assert list(Path().rglob("ran")) == []
    cli("doctor", "--bench", "bench.toml")
    assert Path("ran").exists()


@pytest.mark.parametrize("language", ["vhdl", "verilog"])
@pytest.mark.parametrize("place", [(), ("--stream",)], ids=["pins", "stream"])
def test_what_init_writes_builds_and_misses_only_the_design(run, cli, language, place):
    Path("design").mkdir()
    assert cli("init", BENCH[1], "--hdl", language, *place).code == 0
    assert load_bench(Path(BENCH[1])).timing.ack_within == 20_000
    edit(BENCH[1], "rate=10", "start_within=50us")
    done = run("receive/ack/command", *BENCH)
    assert done.code == 3
    assert re.search("No sign of life|unknown level" if place else "no NULL came", done.out + done.err)


def test_what_init_writes_passes_with_a_design_in_it(run, cli):
    cli("init", "--hdl", "vhdl", "--stream", "--protocol", "rmap")
    shutil.copy(EXAMPLES / "rmap" / "rmap_target.vhd", ".")
    design = (
        "entity work.rmap_target port map (clk, rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready)"
    )
    edit("tb.vhd", "  -- design :", f"design : {design}; --")
    edit("bench.toml", '"tb.vhd"', '"rmap_target.vhd", "tb.vhd"')
    edit("bench.toml", "key = 0\n", "key = 0x20\nscratch = { start = 0, bytes = 256 }\n")
    assert cli("doctor", "--bench", "bench.toml").code == 0
    assert run(THREE[1], "--bench", "bench.toml", "--wave").code == 0
    assert len(list(Path("out1").glob("*.ghw"))) == 1


def test_init_writes_nothing_if_one_file_is_in_the_way(cli):
    Path("tb.v").write_text("// mine")
    assert cli("init", "--hdl", "verilog").code == 2
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("tb.v", "// mine")]
