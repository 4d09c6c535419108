from stptester.spin.check import check_promela
from stptester.spin.results import Result


def check_file(path, defines=(), **options):
    """The findings by name."""
    return {getattr(found, "name", "unreached"): found for found in check_promela(path, defines, **options)}


def check(folder, text, defines=(), **options):
    path = folder / "model.pml"
    path.write_text(text, encoding="utf-8")
    return check_file(path, defines, **options)


def verdicts(findings):
    return {name: found.verdict for name, found in findings.items() if isinstance(found, Result)}
