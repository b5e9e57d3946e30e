"""Why a token was not accepted."""

from typing import Final

from cedarscope.findings.method_failure import MethodFailure
from cedarscope.findings.words import duration, listed, quote
from cedarscope.pool.token_claims import claims_of
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.connection import AttemptRecord
from cedarscope.wire.classad import Ad

_REISSUE: Final = "Issue a new token on the server (condor_token_create), and install it on the client."
_SCOPE_PREFIX: Final = "condor:/"


def diagnose_token(attempt: AttemptRecord, policy: Ad | None, time: float) -> MethodFailure:
    if not attempt.token:
        return no_token(policy)
    domain, keys = _trust(policy)
    claims = claims_of(attempt.token)
    key, issuer, subject, expires = claims.key_id, claims.issuer, claims.subject, claims.expires
    facts: dict[str, object] = {"trust_domain": domain, "server_keys": keys}
    facts |= {"issuer": issuer, "key_id": key, "subject": subject, "expires": expires}
    if attempt.failed_by == CLIENT:  # the server took the token, and its proof did not fit the client's signature
        text = (
            f"The token's signature does not match: it names the issuer {issuer} and the key {key}, but was signed "
            "with a different key of that name."
        )
        advice = f"The server's signing key was replaced, or is another pool's. {_REISSUE}"
        return MethodFailure("signature", text, advice, True, facts)
    if expires is not None and expires <= time:
        return MethodFailure("expired", f"The token expired {duration(time - expires)} earlier.", _REISSUE, True, facts)
    if domain and issuer != domain:
        text = f"The token was issued by {issuer}, but the server's trust domain is {domain}."
        return MethodFailure("issuer", text, f"Check TRUST_DOMAIN on the server. {_REISSUE}", True, facts)
    if keys and key not in keys.replace(",", " ").split():
        text = f"The token was signed with the key {key}, and the server has only {keys}."
        return MethodFailure("key", text, _REISSUE, True, facts)
    text = f"The server rejected the token of {subject} (issuer {issuer}, key {key}), though it "
    advice = "See whether the server has revoked it (SEC_TOKEN_REVOCATION_EXPR) or limits its age (SEC_TOKEN_MAX_AGE)"
    if expires is None:
        return MethodFailure("rejected", f"{text}never expires.", f"{advice}.", True, facts)
    text += f"had {duration(expires - time)} to run by the capture's clock."
    return MethodFailure("rejected", text, f"{advice}, and whether the server's clock is ahead.", True, facts)


def no_token(policy: Ad | None) -> MethodFailure:
    domain, keys = _trust(policy)
    text = "The client has no token issued by " + (f"the trust domain {domain}" if domain else "the server")
    text += f" with the key {keys}." if keys else "."
    advice = "Run condor_token_list on the client, and compare iss and kid with the server's TRUST_DOMAIN and keys."
    return MethodFailure("none", text, advice, False, {"trust_domain": domain, "server_keys": keys})


def diagnose_scopes(attempt: AttemptRecord, level: str) -> MethodFailure | None:
    """For a token that was accepted: whether its own limits rule out a command of this level."""
    words = claims_of(attempt.token).scope.split()
    scopes = [word.removeprefix(_SCOPE_PREFIX) for word in words if word.startswith(_SCOPE_PREFIX)]
    implying = [level]
    if level == "WRITE" or level.startswith("ADVERTISE"):
        implying += ["WRITE", "DAEMON", "ADMINISTRATOR"]
    if not scopes or level in ("", "ALLOW", "READ") or any(scope in implying for scope in scopes):
        return None
    text = f"Its token is limited to {quote(listed(scopes))}, and the command needs {level}."
    return MethodFailure("scope", text, f"Issue a token that allows it: condor_token_create -authz {level}.")


def _trust(policy: Ad | None) -> tuple[str, str]:
    return ("", "") if policy is None else (quote(policy.string("TrustDomain")), quote(policy.string("IssuerKeys")))
