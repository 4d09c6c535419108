"""What `doctor` says about one part of a bench."""

from dataclasses import dataclass
from enum import StrEnum


class Grade(StrEnum):
    OK = "ok"
    #: A run is possible, but will judge less, or less firmly, than it could.
    NOTE = "note"
    #: The bench is not ready.
    FIX = "fix"


@dataclass(frozen=True)
class Finding:
    grade: Grade
    subject: str
    text: str
    advice: tuple[str, ...] = ()


def ok(subject: str, text: str, *advice: str) -> Finding:
    return Finding(Grade.OK, subject, text, advice)


def note(subject: str, text: str, *advice: str) -> Finding:
    return Finding(Grade.NOTE, subject, text, advice)


def fix(subject: str, text: str, *advice: str) -> Finding:
    return Finding(Grade.FIX, subject, text, advice)
