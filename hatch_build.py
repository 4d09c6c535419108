"""Writes the commit into a wheel or an sdist, so that its reports can name it."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version, build_data):
        package = Path(self.root, "stptester")
        module = runpy.run_path(str(package / "commit.py"))
        name, commit = module["FILE_NAME"], module["commit"]()
        # An editable install asks git at each run, and an unpacked sdist has the file already.
        if commit and version != "editable" and not (package / name).exists():
            self._folder = TemporaryDirectory()
            file = Path(self._folder.name, name)
            file.write_text(f"{commit}\n", encoding="utf-8")
            build_data["force_include"][str(file)] = f"stptester/{name}"
