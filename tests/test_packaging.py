"""However it is installed, the program runs from another folder with all its data."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stptester import __version__

ROOT = Path(__file__).parents[1]
SOURCES = ("stptester", "drivers", "scenarios", "examples/hdl/spacewire")

pytestmark = pytest.mark.needs("hatchling", "pip", "git")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    for name in SOURCES:
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "commit.txt")
        )
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def built(project, target):
    run(sys.executable, "-m", "hatchling", "build", "--target", target, cwd=project)
    (archive,) = (project / "dist").iterdir()
    return str(archive)


def committed(project):
    # Inside a git hook, these would lead to the developer's own repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*settings, "commit", "--no-verify", "--message", "All"]):
        run("git", *arguments, cwd=project, env=env)
    return f"git+{project.as_uri()}"


def files_in(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"
    }


@pytest.mark.parametrize("way", ["wheel", "sdist", "git"])
def test_installed_it_runs_from_another_folder(tmp_path, project, way):
    url, site = committed(project), tmp_path / "site"
    source = url if way == "git" else built(project, way)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, source)
    scenarios = {"scenarios" / path for path in files_in(project / "scenarios")}
    codec = {Path("spacewire/example", name) for name in ("codec.vhd", "tb.vhd")}
    added = {*scenarios, *codec, Path("commit.txt")}
    assert files_in(site / "stptester") == files_in(project / "stptester") | added
    assert files_in(site / "spwlink") == files_in(project / "drivers" / "spwlink")

    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    imports = "import spwlink, stptester.bench.selection as s"
    where = f"{imports}; print(spwlink.__file__); print(s.shipped_folder())"
    places = run(sys.executable, "-c", where, **installed).splitlines()
    assert [Path(place).is_relative_to(site.resolve()) for place in places] == [True, True]

    run(site / "bin" / "stptester", "run", "receive/ack", "send/resend", "--out", "out", **installed)
    report = json.loads((tmp_path / "out" / "report.json").read_text(encoding="utf-8"))
    assert {scenario["verdict"] for scenario in report["scenarios"]} == {"pass"}
    commit = run("git", "--git-dir", project / ".git", "rev-parse", "--short=12", "HEAD").strip()
    assert (report["tool_version"], report["tool_commit"]) == (__version__, commit)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "receive/ack/urgent" in page
    assert f"stptester {__version__}, commit {commit}" in page


def test_the_changelog_begins_with_this_version():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.search(r"(?m)^## (.*)", changelog)[1] == __version__
