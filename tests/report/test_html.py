import json
import os
import re
import subprocess
from html import unescape

import pytest

from stptester.judge.results import TimelineEntry, Verdict
from stptester.report.html import MOST_SCENARIOS_DRAWN, MOST_SCENARIOS_OPEN, report_html
from stptester.stpiss.rules import RULES
from tests.report.runs import END, SENT, hostile_run, run_of, scenario

INSPECTOR = """<script id="inspector">
const all = selector => [...document.querySelectorAll(selector)];
const seen = {text: document.body.innerText, open: all("details:not(.inner)").map(each => each.open)};
all("details").forEach(each => each.open = true);
const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1
  && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
const box = element => element.getBoundingClientRect();
seen.clipped = all("svg text").filter(text => !inside(box(text), box(text.ownerSVGElement)))
  .map(text => text.textContent);
seen.marked = all(".sequence .marked").map(row => row.textContent);
seen.scrolls = document.documentElement.scrollWidth > innerWidth;
seen.scripts = all("script").length;
seen.broken_links = all("a").filter(link => !document.querySelector(link.hash)).length;
document.body.textContent = JSON.stringify(seen);
</script>"""


def chromium(tmp_path, page, *options):
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update window-size=1100,900"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command += [*options, (tmp_path / "report.html").as_uri()]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120).stdout


def inspected(tmp_path, run):
    """The page loses its content policy here, so that only escaping keeps foreign scripts out."""
    page = re.sub("<meta http-equiv.*", "", report_html(run)) + INSPECTOR
    dom = chromium(tmp_path, page, "--dump-dom")
    return json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.mark.needs("chromium")
def test_a_browser_shows_verdict_marks_rules_and_the_counterexample(tmp_path):
    long = TimelineEntry(
        3_600_000_000_000, "a long line " * 9, "in", True, 123456, ("status_expired",) * 7, "a note"
    )
    failed = scenario(timeline=(SENT, long, END), device_shall="shall answer it.")
    passed = scenario(Verdict.PASS, device_shall="shall stay folded.", timeline=(long,))
    run = run_of(passed, failed, unit="Payload controller", simulated=True, provisional_layout=True)
    seen = inspected(tmp_path, run)
    top = [
        "Payload controller",
        "FAIL",
        "SIMULATED",
        "PROVISIONAL LAYOUT",
        "The device shall",
        "WAIVED",
        "Signature",
    ]
    assert sorted(top, key=seen["text"].index) == top
    assert all(rule.shall in seen["text"] for rule in RULES.values())
    for text in (
        "shall answer it.",
        "AG(snd -> AF[<=ack_within] ack)",
        "0x40",
        "40 fc 20 01",
        "at most 20.00 ms",
    ):
        assert text in seen["text"]
    assert "shall stay folded." not in seen["text"]
    assert seen["open"] == [True, False, False]
    assert [moment.text in row for moment, row in zip((SENT, END), seen["marked"], strict=True)] == [True] * 2
    assert (seen["clipped"], seen["scrolls"], seen["broken_links"]) == ([], False, 0)


@pytest.mark.needs("chromium")
def test_foreign_text_stays_text_in_a_browser(tmp_path):
    seen = inspected(tmp_path, hostile_run())
    assert (seen["scripts"], seen["scrolls"]) == (1, False)
    assert r"<script>alert(1)</script>]]>&x;[bold red]{{7*7}}\x1b[2J" in seen["text"]


@pytest.mark.needs("chromium")
def test_a_passing_suite_prints_on_a_few_pages(tmp_path):
    run = run_of(*(scenario(Verdict.PASS, id=f"receive/ack/{n}") for n in range(130)))
    chromium(tmp_path, report_html(run), f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 6


def test_the_page_needs_nothing_else_and_holds_no_control_character():
    page = report_html(hostile_run())
    assert not re.search(r'<script|<link|<img|@import|src=|href="[^#]|url\([^#]', page)
    assert page.replace("\n", "").isprintable()


def test_marks_appear_only_where_they_apply():
    assert not re.search("SIMULATED|PROVISIONAL", report_html(run_of(scenario())))


def test_a_soak_draws_a_repeated_pass_once_and_says_what_it_leaves_out():
    failed = scenario(entries_before=12_000, entries_after=7)
    counts = {Verdict.PASS: 5050, Verdict.FAIL: 1}
    page = report_html(run_of(*[scenario(Verdict.PASS)] * 50, failed, counts=counts))
    assert page.count('<figure class="sequence">') == 2
    for words in "12,000 earlier", "7 later events", "not listed: 5,049":
        assert words in page


def test_every_failure_is_told_but_only_so_many_are_drawn_or_open():
    page = report_html(run_of(*[scenario()] * (MOST_SCENARIOS_DRAWN + 5)))
    assert page.count('class="finding') == MOST_SCENARIOS_DRAWN + 5
    assert page.count('<figure class="sequence">') == MOST_SCENARIOS_DRAWN
    assert page.count(" open>") == MOST_SCENARIOS_OPEN


def test_a_real_failure_is_drawn_and_the_page_names_no_folder(cli, tmp_path):
    done = cli("run", "receive/ack/general", "--link", "sim://?defect=no-ack", "--out", tmp_path / "run")
    assert done.code == 1
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    figures = re.findall("<figure.*?</figure>", page, re.DOTALL)
    assert ['class="marked"' in figure for figure in figures] == [True, True, True]
    assert page.index("Cause 1") < page.index(figures[0]) < page.index("<h2>Rules")
    assert "<li>device.address <code>0x40</code>" in page
    assert "Rules that failed: ack." in page
    assert tmp_path.name not in page


@pytest.mark.parametrize("protocol", ["stp-iss", "rmap"])
def test_the_report_of_a_passing_suite_is_small_and_has_the_settings_and_plots(run, protocol):
    done = run("--protocol", protocol)
    page = (done.folder / "report.html").read_bytes()
    assert (done.code, len(page) < 500_000) == (0, True)
    assert page.count(b'<svg class="margin"') == len(done.report["measurements"]) > 0
    assert all(f"<li>{key} <code>".encode() in page for key in done.report["settings"])
