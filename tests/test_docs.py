import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from stptester.protocol import suite_named
from stptester.stpiss.tester.steps import STEPS
from tests.reference_tables import TABLES

ROOT = Path(__file__).parent.parent
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page, program):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith(program)]


@pytest.mark.parametrize("page", ["README.md", "docs/guides/tutorial.md"])
def test_a_pages_commands_work_in_order_and_print_its_samples(cli, page):
    shutil.copytree(ROOT / "logs" / "example", "logs/example")
    for bench in blocks(page, "toml"):
        Path("bench.toml").write_text(bench)
    printed = ""
    for line in commands(page, "stptester"):
        done = cli(*shlex.split(line, comments=True)[1:])
        assert done.code == (1 if "# exits 1" in line else 0), (line, done.err)
        printed += done.out
    samples = blocks(page, "text")
    assert samples
    assert [sample for sample in samples if sample not in printed] == []


@pytest.mark.needs("make")
def test_the_readmes_make_targets_exist():
    lines = commands("README.md", "make")
    assert len(lines) == 2
    for line in lines:
        subprocess.run(
            [*shlex.split(line, comments=True), "--dry-run"], cwd=ROOT, check=True, capture_output=True
        )


@pytest.mark.parametrize("page", TABLES)
def test_reference_tables_agree_with_the_code(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for table in TABLES[page]:
        assert table in text, "`python -m tests.reference_tables` prints the right one"


def test_every_step_and_key_is_documented():
    text = (ROOT / "docs/guides/scenarios.md").read_text(encoding="utf-8")
    assert [key for step in STEPS.values() for key in step.__struct_fields__ if f"`{key}`" not in text] == []


def test_the_manuals_scenario_passes_a_good_device_and_fails_a_bad_one(cli):
    Path("mine.toml").write_text(blocks("docs/guides/scenarios.md", "toml")[0])
    assert cli("run", "mine.toml").code == 0
    assert cli("run", "mine.toml", "--link", "sim://?defect=no-crc-check").code == 1


def test_the_rmap_pages_steps_are_complete_and_its_scenario_passes(cli):
    text = (ROOT / "docs/protocols/rmap.md").read_text(encoding="utf-8")
    steps = suite_named("rmap").steps.values()
    assert [key for step in steps for key in step.__struct_fields__ if f"`{key}`" not in text] == []
    bench, scenario = blocks("docs/protocols/rmap.md", "toml")
    Path("bench.toml").write_text(bench)
    Path("mine.toml").write_text(scenario)
    assert cli("run", "mine.toml", "--bench", "bench.toml", "--link", "sim://").code == 0


def test_the_manual_stays_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in MANUAL) <= 30_000


def test_the_index_leads_to_every_page():
    index = ROOT / "docs/README.md"
    linked = {index.parent / file for file in re.findall(r"\]\((.*?)\)", index.read_text(encoding="utf-8"))}
    assert set(MANUAL) - linked == {index}


def test_the_pages_that_the_source_names_exist():
    sources = [path for folder in ("stptester", "firmware") for path in (ROOT / folder).rglob("*.*")]
    texts = [path.read_text(encoding="utf-8") for path in sources if path.suffix in (".py", ".toml", ".h")]
    named = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_in(target), f"{file}#{anchor}"


def test_the_manuals_script_runs(cli, capsys):
    exec(blocks("docs/guides/python.md", "python")[0], {})
    assert capsys.readouterr().out == "pass\n"
