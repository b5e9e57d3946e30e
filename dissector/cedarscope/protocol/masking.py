"""A message's fields with their secrets masked: the one form that reports and exports may use."""

from collections.abc import Callable
from typing import Any, Final

from cedarscope.protocol.layout import ONCE, OPTIONAL, Field, Fields, Layout
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import is_secret, mask_attribute, mask_secret, mask_text

Convert = Callable[[Field, Any], Any]  # takes a field and one of its values

# String fields that hold a ClassAd expression. A `value` is that of the job attribute in the field `name`.
EXPRESSION_FIELDS: Final = ("constraint", "value")


def masked_fields(layout: Layout, fields: Fields) -> Fields:
    """Fields that `Layout.pack` still takes. Opaque bytes become zeros."""
    return _convert(layout, fields, lambda field, value: _masked(field, value, fields))


def shown_fields(layout: Layout, fields: Fields, show_secrets: bool) -> Fields:
    """Fields as JSON values. Opaque bytes are never shown."""
    return _convert(layout, fields, lambda field, value: _shown(field, value, fields, show_secrets))


def _convert(layout: Layout, fields: Fields, convert: Convert) -> Fields:
    converted = dict(fields)
    for field in layout.fields():
        if field.name in fields:
            value, single = fields[field.name], field.count in (ONCE, OPTIONAL)
            converted[field.name] = convert(field, value) if single else [convert(field, item) for item in value]
    return converted


def _masked(field: Field, value: Any, fields: Fields) -> Any:
    if isinstance(value, Ad):
        return value.masked()
    if isinstance(value, str):
        return masked_string(field, value, fields)
    if isinstance(value, tuple):
        return mask_secret(value[0]), value[1].masked()
    return bytes(len(value)) if isinstance(value, bytes) else value


def masked_string(field: Field, value: str, fields: Fields) -> str:
    if field.kind != "str":
        return mask_secret(value)
    if field.name not in EXPRESSION_FIELDS:
        return mask_text(value)
    name: str = (fields.get("name") or "") if field.name == "value" else ""
    return mask_secret(value) if is_secret(name, value) else mask_attribute(name, value)


def _shown(field: Field, value: Any, fields: Fields, show_secrets: bool) -> Any:
    if isinstance(value, Ad):
        return value.to_dict(show_secrets)
    if isinstance(value, tuple):
        return {"claim_id": _shown(field, value[0], fields, show_secrets), "ad": value[1].to_dict(show_secrets)}
    if isinstance(value, bytes):
        return {"bytes": len(value)}
    return value if show_secrets else _masked(field, value, fields)
