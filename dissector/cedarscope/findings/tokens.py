"""Why a token was not accepted."""

from cedarscope.findings.words import quote, span
from cedarscope.pool.token_claims import claims_of
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.connection import AttemptRecord
from cedarscope.wire.classad import Ad


class Diagnosis:
    def __init__(self, problem: str, text: str, advice: str, evidence: dict[str, object]) -> None:
        self.problem = problem
        self.text = text
        self.advice = advice
        self.evidence = evidence | {"problem": problem}


def diagnose(attempt: AttemptRecord, policy: Ad | None, time: float) -> Diagnosis:
    domain = quote(policy.string("TrustDomain")) if policy is not None else ""
    keys = quote(policy.string("IssuerKeys")) if policy is not None else ""
    reissue = "Issue a new token on the server (condor_token_create), and install it on the client."
    facts: dict[str, object] = {"trust_domain": domain, "server_keys": keys}
    if not attempt.token:
        text = f"The client has no token issued by the trust domain {domain or '(not stated)'}"
        text += f" with the key {keys}." if keys else "."
        advice = "Run condor_token_list on the client, and compare iss and kid with the server's TRUST_DOMAIN and keys."
        return Diagnosis("none", text, advice, facts)
    claims = claims_of(attempt.token)
    key, issuer, expires, issued = claims.key_id, claims.issuer, claims.expires, claims.issued
    facts |= {"issuer": issuer, "key_id": key, "subject": claims.subject, "expires": expires}
    if attempt.failed_by == CLIENT:  # the server took the token, and its proof did not fit the client's signature
        text = (
            f"The token's signature does not match: it names the issuer {issuer} and the key {key}, but was signed "
            "with a different key of that name."
        )
        return Diagnosis(
            "signature", text, f"The server's signing key was replaced, or is another pool's. {reissue}", facts
        )
    if expires is not None and expires <= time:
        return Diagnosis("expired", f"The token expired {span(time - expires)} earlier.", reissue, facts)
    if domain and issuer != domain:
        text = f"The token was issued by {issuer}, but the server's trust domain is {domain}."
        return Diagnosis("issuer", text, f"Check TRUST_DOMAIN on the server. {reissue}", facts)
    if keys and key not in keys.replace(",", " ").split():
        return Diagnosis(
            "key", f"The token was signed with the key {key}, and the server has only {keys}.", reissue, facts
        )
    if issued is not None and issued > time:
        return Diagnosis("future", "The token was issued in the future.", "Check the clock of the issuing host.", facts)
    text = f"The server rejected the token (issuer {issuer}, key {key}), though it is in date."
    return Diagnosis("rejected", text, "Check SEC_TOKEN_REVOCATION_EXPR and SEC_TOKEN_MAX_AGE on the server.", facts)
