"""Redacts all the text in a JSON value."""

import base64
import codecs
import json
import re
from collections.abc import Mapping
from typing import Any

from detectors import SECRET_NAME, redact_text
from plughost import Deny

MAX_VALUES = 500_000  # as in the manifest
BINARY = re.compile(r"[\x00-\x06\x0e-\x1a]")


def redact(value: Any, config: Mapping[str, Any]) -> Any:
    if isinstance(value, str):
        return redact_text(value, config)
    if isinstance(value, list):
        return [redact(item, config) for item in value]
    if not isinstance(value, dict):
        return value
    redacted: dict[str, Any] = {}
    for name in value:
        redacted_name = redact_text(name, config)
        if redacted_name != name:  # numbered, since two addresses get the same label
            redacted_name += f" {len(redacted) + 1}"
        redacted[redacted_name] = redact_member(value, name, config)
    return redacted


def redact_member(parent: dict[str, Any], name: str, config: Mapping[str, Any]) -> Any:
    value = parent[name]
    if isinstance(value, str) and is_base64(parent, name):
        head, mark, encoded = value.rpartition(";base64,")
        return head + mark + redact_base64(encoded, config)
    if "password" in config["kinds"] and isinstance(value, str) and SECRET_NAME.search(name):
        return "[password]"
    return redact(value, config)


def is_base64(parent: dict[str, Any], name: str) -> bool:
    """Recognises the media of an MCP result, and of a message to a model."""
    if name in ("url", "file_data"):
        head = str(parent[name])[:100]
        return head.startswith("data:") and ";base64," in head
    if name == "data":
        return parent.get("type") in ("image", "audio") or parent.get("format") in ("wav", "mp3")
    return name == "blob" and "uri" in parent


def redact_base64(encoded: str, config: Mapping[str, Any]) -> str:
    """Redacts a file that is text. A chance match would ruin any other."""
    try:
        content = base64.urlsafe_b64decode(encoded + "==")  # it takes both alphabets
        encoding, errors = encoding_of(content)
        text = content.decode(encoding, errors)
    except ValueError:
        return redact_text(encoded, config)
    if BINARY.search(text) or (redacted := redact_text(text, config)) == text:
        return encoded
    return base64.b64encode(redacted.encode(encoding, errors)).decode()


def encoding_of(content: bytes) -> tuple[str, str]:
    """Names a codec, and the error handler with which it keeps what it cannot read."""
    for mark, encoding in (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"):
        if content.startswith(mark) and len(content) % 2 == 0:
            return encoding, "surrogatepass"
    return "utf-8", "surrogateescape"


def redact_json_text(text: str, config: Mapping[str, Any]) -> str:
    """Redacts text that may be JSON, which must stay valid, and whose escapes could hide a match."""
    if not text.lstrip().startswith(("{", "[")):
        return redact_text(text, config)
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise Deny(f"a message has more than {MAX_VALUES} JSON values; send less at a time")
    try:
        value = json.loads(text)
    except ValueError:
        return redact_text(text, config)
    redacted = redact(value, config)
    return text if redacted == value else json.dumps(redacted, ensure_ascii=False)
