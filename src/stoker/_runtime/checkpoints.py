"""The envelope of checkpoints and loader states: a format's name, a version, and a fingerprint that must match."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


def compute_digest(text: str) -> str:
    """One entry of a fingerprint. Users have stored these, so neither the hash nor a caller's text may change."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Envelope:
    """Describes one stored format. Its checks raise `ValueError`.

    Attributes:
        format: The stored name of the format.
        subject: What messages call a stored value.
        owner: What messages call the object that it was taken from.
        expected: Ends the message "... must be" for a value of another format.
    """

    format: str
    version: int
    subject: str
    owner: str
    expected: str

    def wrap(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {"format": self.format, "version": self.version, **fields}

    def unwrap(self, stored: object) -> Mapping[str, Any]:
        """Checks the format and the version, and returns the fields."""
        if not isinstance(stored, Mapping) or stored.get("format") != self.format:
            raise ValueError(f"{self.subject} must be {self.expected}")
        if (version := stored.get("version")) != self.version:
            raise ValueError(
                f"{self.subject} has format version {version!r}, and this stoker reads version {self.version}"
            )
        return {name: value for name, value in stored.items() if name not in ("format", "version")}

    def check_field(self, name: str, is_valid: bool) -> None:
        if not is_valid:
            raise ValueError(f"{self.subject} is damaged: its {name} is missing or wrong")

    def check_fingerprint(self, entries: Iterable[tuple[object, object, str]]) -> None:
        """Each entry is the stored value, the current one, and words for a difference, such as "another data set"."""
        for stored, current, difference in entries:
            if stored != current:
                raise ValueError(f"{self.subject} was taken from {self.owner} with {difference}")
