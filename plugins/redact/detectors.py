"""Finds secrets and personal data in text, by their shape."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

# A bare "token" is left out: it is as often a page cursor, which its caller needs.
NAME = r"""(?:password|passwd|passphrase|secret
    |(?:api|access|secret|private)[_-]?key|(?:api|access|auth|refresh|session)[_-]?token)"""
SECRET_NAME = re.compile(NAME + "$", re.IGNORECASE | re.VERBOSE)
ASSIGNMENT = rf"""
    (?=[aprsAPRS])  # a quick test for the first letter of a name
    (?P<keep> (?i:{NAME}) (?: ['"]? \ *[:=]\ * ['"] | \ *[:=]\ * ) )
    (?: (?<=") (?:[^"\\\n]|\\.)+ | (?<=') [^'\n]+ | [^\s"'\[] [^\s"]* )"""

# The group "keep" stays in the text. No pattern starts over inside a long run of characters, so
# the time grows with the length of the text, and not with its square.
PATTERNS = [
    ("private_key", r"-----BEGIN[A-Z ]{1,20}PRIVATE\ KEY[\s\S]*?(?:-----END[A-Z ]+-----|\Z)"),
    ("token", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("token", r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|AIza)[\w-]{20,}"),
    ("token", r"(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*"),
    ("token", r"(?P<keep>\b[Bb]earer\ )[\w.~+/=-]{16,}"),
    ("password", r"(?P<keep>://[^\s:/@]*:)[^\s/@]+(?=@)"),
    ("password", ASSIGNMENT),
    ("email", r"(?<![\w.%+-])[\w.%+-]+@(?:[\w-]+\.)+[A-Za-z]{2,}"),
    ("phone", r"(?<![\w+])\+[1-9](?:[ ()-]{0,2}\d){8,14}\b|\(\d{3}\)\ \d{3}-\d{4}\b"),
    ("card", r"(?<![\w.-])[2-6]\d{3}[ -]?(?:\d{4}[ -]?\d{4}[ -]?\d{4}|\d{6}[ -]?\d{5})(?![\w-])"),
]
DETECTORS = [(kind, re.compile(shape, re.VERBOSE)) for kind, shape in PATTERNS]


def redact_text(text: str, config: Mapping[str, Any]) -> str:
    for value in sorted(config["values"], key=len, reverse=True):
        text = text.replace(value, "[secret]")
    for name, pattern in config["patterns"].items():
        text = re.sub(pattern, partial(label, name), text)
    for kind, detector in DETECTORS:
        if kind in config["kinds"]:
            text = detector.sub(partial(label, kind), text)
    return text


def label(kind: str, found: re.Match[str]) -> str:
    if kind == "card" and not passes_luhn(found[0]):
        return found[0]
    return f"{found.groupdict().get('keep', '')}[{kind}]"


def passes_luhn(number: str) -> bool:
    """The checksum of card numbers, which nine in ten other numbers fail."""
    digits = [int(char) for char in reversed(number) if char.isdecimal()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return sum(digits[::2] + doubled) % 10 == 0
