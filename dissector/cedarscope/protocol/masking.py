"""A message's fields with their secrets masked: the one form that reports and exports may use."""

from typing import Any

from cedarscope.protocol.layout import ONCE, OPTIONAL, Fields, Layout
from cedarscope.wire.classad import Ad, ad_from_items
from cedarscope.wire.secrets import is_private, mask_secret, mask_text


def masked_fields(layout: Layout, fields: Fields) -> Fields:
    """Fields that `Layout.pack` still takes. Opaque bytes become zeros."""
    masked = dict(fields)
    for field in layout.fields():
        if field.name not in fields:
            continue
        kind, value = field.kind, fields[field.name]
        if field.name == "value" and is_private(fields.get("name") or ""):
            kind = "hidden"  # a job attribute being set
        single = field.count in (ONCE, OPTIONAL)
        masked[field.name] = _mask(kind, value) if single else [_mask(kind, item) for item in value]
    return masked


def _mask(kind: str, value: Any) -> Any:
    if isinstance(value, Ad):
        return ad_from_items(value.items())
    if isinstance(value, str):
        return mask_text(value) if kind == "str" else mask_secret(value)
    if isinstance(value, tuple):
        return mask_secret(value[0]), _mask("ad", value[1])
    return bytes(len(value)) if isinstance(value, bytes) else value


def shown_fields(layout: Layout, fields: Fields, show_secrets: bool) -> dict[str, Any]:
    values = fields if show_secrets else masked_fields(layout, fields)
    return {name: _json(value) for name, value in values.items()}


def _json(value: Any) -> Any:
    if isinstance(value, Ad):
        return value.to_dict(show_secrets=True)
    if isinstance(value, tuple):
        return {"claim_id": value[0], "ad": _json(value[1])}
    if isinstance(value, list):
        return [_json(item) for item in value]
    return {"bytes": len(value)} if isinstance(value, bytes) else value
