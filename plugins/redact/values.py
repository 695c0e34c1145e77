"""Cleans all the text in a JSON value."""

import json
from collections.abc import Mapping
from typing import Any

from detectors import SECRET_NAME, clean_text


def clean(value: Any, config: Mapping[str, Any]) -> Any:
    if isinstance(value, str):
        return clean_text(value, config)
    if isinstance(value, list):
        return [clean(item, config) for item in value]
    if not isinstance(value, dict):
        return value
    cleaned: dict[str, Any] = {}
    for name in value:
        clean_name = clean_text(name, config)
        if clean_name != name:  # numbered, since two addresses get the same label
            clean_name += f" {len(cleaned) + 1}"
        cleaned[clean_name] = clean_member(value, name, config)
    return cleaned


def clean_member(parent: dict[str, Any], name: str, config: Mapping[str, Any]) -> Any:
    value = parent[name]
    if is_base64(parent, name):
        return value  # a chance match would ruin it
    if "password" in config["kinds"] and isinstance(value, str) and SECRET_NAME.search(name):
        return "[password]"
    return clean(value, config)


def is_base64(parent: dict[str, Any], name: str) -> bool:
    """Knows the media of an MCP result, and of a message to a model."""
    if name in ("url", "file_data"):
        head = str(parent[name])[:100]
        return head.startswith("data:") and ";base64," in head
    if name == "data":
        return parent.get("type") in ("image", "audio") or parent.get("format") in ("wav", "mp3")
    return name == "blob" and "uri" in parent


def clean_json_text(text: str, config: Mapping[str, Any]) -> str:
    """Cleans text that may be JSON, which must stay valid, and whose escapes could hide a match."""
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, (dict, list)):
        return clean_text(text, config)
    cleaned = clean(value, config)
    return text if cleaned == value else json.dumps(cleaned, ensure_ascii=False)
