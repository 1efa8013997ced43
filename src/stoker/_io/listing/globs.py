"""Glob patterns as POSIX defines them. Python's `fnmatch` lacks `\\` escapes, `[^...]` and `[[:digit:]]`."""

import re
from collections.abc import Sequence

_CLASSES = {
    "alnum": r"[^\W_]",
    "alpha": r"[^\W\d_]",
    "blank": r"[ \t]",
    "cntrl": r"[\x00-\x1f\x7f]",
    "digit": r"[0-9]",
    "graph": r"[^\x00-\x20\x7f]",
    "lower": r"(?-i:[a-z])",
    "print": r"[^\x00-\x1f\x7f]",
    "punct": r"[!-/:-@\[-`{-~]",
    "space": r"\s",
    "upper": r"(?-i:[A-Z])",
    "xdigit": r"[0-9A-Fa-f]",
}
_TOKEN = re.compile(r"\[(?P<negated>[!^])?+(?P<members>\]?+(?:\[:\w+:\]|\\.|[^\]])*+)\]|\*+|\\?.", re.DOTALL)
_MEMBER = re.compile(r"\[:(?P<named>\w+):\]|\\?(?P<first>.)(?:-\\?(?P<last>.))?", re.DOTALL)


def compile_globs(argument: str, globs: Sequence[str], case_sensitive: bool) -> re.Pattern[str]:
    """One expression whose `fullmatch` accepts the names that match any of `globs`."""
    if len(globs) == 0:
        raise ValueError(f"{argument} is empty, so nothing could match. Give at least one pattern, or leave it out.")
    flags = re.DOTALL if case_sensitive else re.DOTALL | re.IGNORECASE
    try:
        return re.compile("|".join("".join(map(_translate, _TOKEN.finditer(glob))) for glob in globs), flags)
    except (re.error, KeyError):
        raise ValueError(f"{argument}={list(globs)!r} has an invalid range or class inside [...].") from None


def _translate(token: re.Match[str]) -> str:
    if token["members"] is not None:
        members = "|".join(map(_translate_member, _MEMBER.finditer(token["members"])))
        return f"(?!{members})." if token["negated"] else f"(?:{members})"
    if token[0].startswith("*"):
        return ".*"
    return "." if token[0] == "?" else re.escape(token[0][-1])


def _translate_member(member: re.Match[str]) -> str:
    if member["named"]:
        return _CLASSES[member["named"]]
    return f"[{re.escape(member['first'])}-{re.escape(member['last'] or member['first'])}]"
