"""A message's fields with their secrets masked: the one form that reports and exports may use."""

from collections.abc import Callable
from typing import Any

from cedarscope.protocol.layout import ONCE, OPTIONAL, Fields, Layout
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import is_private, mask_secret, mask_text

Convert = Callable[[str, Any], Any]  # takes a field's kind and one of its values


def masked_fields(layout: Layout, fields: Fields) -> Fields:
    """Fields that `Layout.pack` still takes. Opaque bytes become zeros."""
    return _convert(layout, fields, _masked)


def shown_fields(layout: Layout, fields: Fields, show_secrets: bool) -> Fields:
    """Fields as JSON values. Opaque bytes are never shown."""
    return _convert(layout, fields, lambda kind, value: _shown(kind, value, show_secrets))


def _convert(layout: Layout, fields: Fields, convert: Convert) -> Fields:
    converted = dict(fields)
    for field in layout.fields():
        if field.name not in fields:
            continue
        kind, value = field.kind, fields[field.name]
        if field.name == "value" and is_private(fields.get("name") or ""):
            kind = "hidden"  # a job attribute being set
        single = field.count in (ONCE, OPTIONAL)
        converted[field.name] = convert(kind, value) if single else [convert(kind, item) for item in value]
    return converted


def _masked(kind: str, value: Any) -> Any:
    if isinstance(value, Ad):
        return value.masked()
    if isinstance(value, str):
        return mask_text(value) if kind == "str" else mask_secret(value)
    if isinstance(value, tuple):
        return mask_secret(value[0]), value[1].masked()
    return bytes(len(value)) if isinstance(value, bytes) else value


def _shown(kind: str, value: Any, show_secrets: bool) -> Any:
    if isinstance(value, Ad):
        return value.to_dict(show_secrets)
    if isinstance(value, tuple):
        return {"claim_id": _shown("secret", value[0], show_secrets), "ad": value[1].to_dict(show_secrets)}
    if isinstance(value, bytes):
        return {"bytes": len(value)}
    return value if show_secrets else _masked(kind, value)
