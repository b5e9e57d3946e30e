"""What an IDTOKEN says of itself. Its header and claims cross the wire in the clear; its signature never does."""

from typing import Final, NamedTuple

from cedarscope.wire.secrets import mask_text

_MAX_CLAIM: Final = 400  # characters


class TokenClaims(NamedTuple):
    subject: str
    issuer: str
    key_id: str  # the name of the key that signed it
    token_id: str
    scope: str  # empty if it allows all that its subject may do
    issued: int | None
    expires: int | None


def claims_of(token: str) -> TokenClaims:
    header, _, payload = token.partition(".")
    claims = _decode(payload.partition(".")[0])
    return TokenClaims(
        subject=_text(claims.get("sub", "")),
        issuer=_text(claims.get("iss", "")),
        key_id=_text(_decode(header).get("kid", "POOL")),
        token_id=_text(claims.get("jti", "")),
        scope=_text(claims.get("scope", "")),
        issued=_time(claims.get("iat")),
        expires=_time(claims.get("exp")),
    )


def _decode(part: str) -> dict[str, object]:
    import base64
    import json

    try:
        value = json.loads(base64.urlsafe_b64decode(part + "=="))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _text(claim: object) -> str:
    return mask_text(str(claim))[:_MAX_CLAIM]


def _time(claim: object) -> int | None:
    return int(claim) if isinstance(claim, int | float) and 0 <= claim < 1e12 else None
