"""A warning about an input."""

from typing import NamedTuple


class Notice(NamedTuple):
    """Empty text ends the last warning about that `subject`.

    A `recurring` fault can come many times a second. It is announced once, and fades by itself.
    """

    subject: str
    text: str = ""
    refused: bool = False
    recurring: bool = False

    @classmethod
    def refusal(cls, subject: str, why: object, *, recurring: bool = False) -> "Notice":
        return cls(subject, f"{subject} refused: {why}", True, recurring)
