"""Has SPIN write `pan`, the verifier's C source, and adds the switches that keep our checks apart."""

import re
from dataclasses import dataclass
from pathlib import Path

from stptester.errors import BenchError, InputError
from stptester.spin.model_source import Source
from stptester.spin.tools import run_build_step

MODEL = "model.pml"
WITHOUT_ASSERTIONS = "-DSTP_WITHOUT_ASSERTIONS"
WITH_ACCEPT_LABELS = "-DSTP_WITH_ACCEPT_LABELS"

_TRANSLATED_CLAIMS = "_spin_nvr.tmp"
_CLAIM_TYPE = "1"
_ERROR = re.compile(r"^spin: (\S+):(\d+), Error: (.*)", re.MULTILINE)
_LTL_ERROR = re.compile(r"^tl_spin: (.*)", re.MULTILINE)
# In `(<> p) == q` SPIN silently puts its parser's number for the operator in place of `<> p`.
_TOKEN_NUMBER = re.compile(r"\b3\d\d\b")
_FORMULA = re.compile(r"^ltl (\w+): (.*)", re.MULTILINE)
_ACCEPT_LABEL = re.compile(r"^\taccpstate\[(\d+)\]\[\d+\] = 1;$", re.MULTILINE)
# Features that make partial-order reduction unsound. pan would only warn of it, or fail to compile.
_IRREDUCIBLE = re.compile(
    r"^#define (REM_VARS|HAS_(PRIORITY|ENABLED|PCVALUE|BADELSE|LAST|UNLESS|PROVIDED))\s+[1-9]", re.MULTILINE
)
# A process's number depends on which others have ended, an order that the reduction takes as immaterial.
_PROCESS_NUMBERS = re.compile(r"\b_nr_pr\b|\A(?=.*\brun\b)(?=.*(\b_pid\b|[=(,!]\s*run\b))", re.DOTALL)
# pan's own -A will not do: SPIN turns `[] p` into an assertion, so -A passes every such claim, and
# it lets an index run out of its array. Processes below BASE are the claim.
_ASSERTION_SWITCH = """\
#ifdef STP_WITHOUT_ASSERTIONS
#define spin_assert(holds, text, pid, ...) spin_assert((holds) || (pid) >= BASE, text, pid, __VA_ARGS__)
#endif
{moves}
#undef spin_assert
"""


@dataclass(frozen=True)
class PanSource:
    claims: dict[str, str | None]
    """By name, the LTL formula as SPIN read it; None for a hand-written never claim."""
    has_accept_labels: bool
    has_c_code: bool
    reducible: bool
    has_exclusive_channels: bool


def generate(source: Source, folder: Path) -> PanSource:
    text = "\n".join(source.lines) + "\n"
    (folder / MODEL).write_text(text, encoding="utf-8")
    done = run_build_step(["spin", "-a", MODEL], folder)
    messages = done.stdout + done.stderr
    if done.returncode or _ERROR.search(messages) or not (folder / "pan.c").exists():
        raise _model_error(messages, source, folder)
    formulas = dict(_FORMULA.findall(messages))
    _refuse_misread(formulas, text, source)
    main = _read(folder / "pan.c")
    claim_names = _claim_names(main)
    switched = _switch_accept_labels(main, claim_names)
    _write(folder / "pan.c", switched)
    _write(folder / "pan.m", _ASSERTION_SWITCH.format(moves=_read(folder / "pan.m")))
    return PanSource(
        claims=dict.fromkeys(claim_names.values()) | formulas,
        has_accept_labels=switched != main,
        has_c_code=re.search(r"\bc_(code|expr)\b", text) is not None,
        has_exclusive_channels=re.search(r"\bx[rs]\b", text) is not None,
        reducible=_IRREDUCIBLE.search(_read(folder / "pan.h")) is None
        and _PROCESS_NUMBERS.search(text) is None,
    )


def _read(path: Path) -> str:
    """Latin-1 carries any byte through unchanged."""
    return path.read_text(encoding="latin-1")


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="latin-1")


def _claim_names(main: str) -> dict[int, str]:
    """By process type. SPIN's messages name a never claim only if there are several."""
    table = re.search(r"^int Btypes\[\] = \{(.*?)\};", main, re.MULTILINE | re.DOTALL)
    if table is None:
        raise BenchError("this SPIN writes a verifier that stptester cannot read; it is tested with 6.5.2")
    rows = re.findall(r"(\d),?\s*/\* (\S+) \*/", table[1])
    return {number: name for number, (kind, name) in enumerate(rows) if kind == _CLAIM_TYPE}


def _switch_accept_labels(main: str, claim_names: dict[int, str]) -> str:
    """pan would count a cycle through a process's `accept` label against whichever claim is running."""

    def switch(label: re.Match[str]) -> str:
        in_claim = int(label[1]) in claim_names
        return label[0] if in_claim else f"#ifdef STP_WITH_ACCEPT_LABELS\n{label[0]}\n#endif"

    return _ACCEPT_LABEL.sub(switch, main)


def _model_error(messages: str, source: Source, folder: Path) -> InputError:
    error = _ERROR.search(messages)
    if error is None:
        return _error_without_line(messages, source)
    cause = " ".join(error[3].split())
    line = int(error[2])
    if error[1] == _TRANSLATED_CLAIMS:
        above = "\n".join(_read(folder / _TRANSLATED_CLAIMS).split("\n")[:line])
        names = re.findall(r"^never (\w+)", above, re.MULTILINE)
        return _claim_error(cause, names[-1], source) if names else source.error(cause)
    return source.error(cause, line)


def _error_without_line(messages: str, source: Source) -> InputError:
    error, formulas = _LTL_ERROR.search(messages), _FORMULA.findall(messages)
    if error and formulas:
        cause = "SPIN has no next-state operator X" if "saw 'X'" in error[1] else error[1]
        return _claim_error(cause, formulas[-1][0], source)
    last_line = messages.strip().rpartition("\n")[2]
    return source.error(f"SPIN refused the model: {last_line[:500] or 'it crashed'}")


def _refuse_misread(formulas: dict[str, str], text: str, source: Source) -> None:
    for name, formula in formulas.items():
        if any(not re.search(rf"\b0*{number}\b", text) for number in _TOKEN_NUMBER.findall(formula)):
            cause = "SPIN misreads an LTL operator inside a comparison or a sum; for `==` write `<->`"
            raise _claim_error(cause, name, source)


def _claim_error(cause: str, name: str, source: Source) -> InputError:
    declaration = re.compile(rf"\bltl\s+{name}\b")
    line = next((number for number, text in enumerate(source.lines, 1) if declaration.search(text)), None)
    return source.error(f"in the claim {name}: {cause}", line)
