"""What is secret, and how much of it may be shown."""

import re
from typing import Final

HIDDEN: Final = "(hidden)"
PRIVATE_PREFIX: Final = "_condor_priv"
# HTCondor's own private list, the secrets that it leaves off that list, and where users put their own.
PRIVATE_ATTRIBUTES: Final = frozenset(
    name.lower()
    for name in (
        *("Capability", "ChildClaimIds", "ClaimId", "ClaimIdList", "ClaimIds", "PairedClaimId", "TransferKey"),
        *("Cookie", "PreemptDslotClaims", "SplitClaimId", "SSHPrivateClientKey", "Token"),
        *("Args", "Arguments", "Env", "Environment"),
    )
)

# A claim id is its public session id, `#`, an optional [policy] and the key.
CLAIM_ID: Final = re.compile(r"((?:admin_)?<[^<>]*>(?:#\d+(?=#))*)#(?:\[[^\]#]*+\])?(\w*)")
_KEY_TAIL: Final = re.compile(r"#(?:\[[^\]#]*+\])?[0-9a-fA-F]{32,}")
_TOKEN_SIGNATURE: Final = re.compile(r"(?<![\w-])(eyJ[\w-]+\.[\w-]+)\.[\w-]+")
_URL_USER: Final = re.compile(r"://[^\s/\"]+@")
_URL: Final = re.compile(r"(://[^\s?\"]*+)(\?[^\s\"]+)?")  # also matches with no query, so that nothing is rescanned
_NESTED_STRING: Final = re.compile(r"""(?<=[\[;])(\s*'?(\w+)'?\s*=\s*)("(?:\\"|[^"])*"?)""")


def is_private(name: str) -> bool:
    lowered = name.lower()
    return lowered in PRIVATE_ATTRIBUTES or lowered.startswith(PRIVATE_PREFIX)


def session_of(claim_id: str) -> str:
    """The public part of a claim id, or nothing if it is not one."""
    match = CLAIM_ID.match(claim_id)
    return match[1] if match else ""


def mask_secret(value: str) -> str:
    """Keeps only the public part of each claim id in a value that is secret as a whole."""
    if not value:
        return value
    return " ".join(f"{match[1]}#..." for match in CLAIM_ID.finditer(value)) or HIDDEN


def mask_text(value: str) -> str:
    """The safety net for any other text: claim keys, token signatures and credentials in URLs."""
    if "#" in value:
        value = _KEY_TAIL.sub("#...", value)
    if "eyJ" in value:
        value = _TOKEN_SIGNATURE.sub(r"\1....", value)
    if "://" in value:
        value = _URL.sub(lambda url: f"{url[1]}?..." if url[2] else url[1], _URL_USER.sub("://...@", value))
    return value


def mask_attribute(name: str, expression: str, private: bool = False) -> str:
    """The ClassAd expression to show for an attribute."""
    if (private or is_private(name)) and expression not in ('""', "{  }", "undefined"):
        return f'"{mask_secret(expression)}"'
    if "[" in expression and not expression.startswith('"'):
        expression = _NESTED_STRING.sub(_mask_nested, expression)
    return mask_text(expression)


def _mask_nested(match: re.Match[str]) -> str:
    return match[1] + mask_attribute(match[2], match[3]) if is_private(match[2]) else match[0]
