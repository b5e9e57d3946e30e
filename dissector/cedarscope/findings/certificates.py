"""Why SSL or SCITOKENS failed, from TLS's alerts and from how far the exchange got.

TLS 1.3 encrypts the certificates and the server's alerts. The client's alert, which it sends before it has switched to
the new keys, stays readable.
"""

from typing import Final

from cedarscope.findings.method_failure import MethodFailure
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import AttemptRecord

_SMALLEST_CERTIFIED: Final = 300  # bytes; the client's answer is about 110 with no certificate, and over 500 with one
_FIRST_HELLO_STEP: Final = 2  # after a status from each side
_ALERT: Final = 21
_ENCRYPTED: Final = 23
_PLAIN_ALERT_SIZE: Final = 2
_SEALED_ALERT: Final = "an encrypted alert"
_EXPIRED: Final = "certificate expired"
_UNKNOWN_CA: Final = "unknown ca"
_NOT_YET_VALID: Final = "bad certificate"  # OpenSSL's alert for that, among rarer faults

NO_CLIENT_CERTIFICATE: Final = MethodFailure(
    "no-client-certificate",
    "The client sent no SSL certificate.",
    "On the client, check that AUTH_SSL_CLIENT_CERTFILE and AUTH_SSL_CLIENT_KEYFILE name files that exist and that "
    "it can read.",
    False,
)


def sent_no_certificate(attempt: AttemptRecord) -> bool:
    return 0 < attempt.tls_answer < _SMALLEST_CERTIFIED


def diagnose_tls(attempt: AttemptRecord) -> MethodFailure:
    if attempt.steps < _FIRST_HELLO_STEP:
        return _not_started(attempt)
    if alert := _alert(attempt.tls_last_words):
        return _alerted(attempt, alert)._replace(facts={"alert": alert})
    if attempt.failed_by == CLIENT and attempt.tls_finished:
        return MethodFailure(
            "wrong-name",
            "The client completed the TLS handshake and then quit with no alert, as it does when the server's "
            "certificate is for another host name.",
            "Compare the subjectAltName of the server's AUTH_SSL_SERVER_CERTFILE with the name that the client dials.",
        )
    if attempt.failed_by == SERVER and attempt.tls_answer:
        return _refused_after_handshake(attempt)
    text = f"The {_side(attempt.failed_by)} quit the TLS handshake with no alert."
    return MethodFailure("tls", text, "Read that side's log at D_SECURITY.", False)


def _not_started(attempt: AttemptRecord) -> MethodFailure:
    if attempt.failed_by == SERVER:
        advice = "On the server, check AUTH_SSL_SERVER_CERTFILE, AUTH_SSL_SERVER_KEYFILE and AUTH_SSL_SERVER_CAFILE."
        return MethodFailure(
            "server-set-up", "The server could not load its SSL certificate, key or authorities.", advice
        )
    if attempt.method == "SCITOKENS":
        advice = "On the client, check SCITOKENS_FILE or BEARER_TOKEN_FILE, and AUTH_SSL_CLIENT_CAFILE."
        return MethodFailure("missing", "The client has no SciToken, or could not set up TLS.", advice, False)
    advice = "On the client, check AUTH_SSL_CLIENT_CAFILE, AUTH_SSL_CLIENT_CERTFILE and AUTH_SSL_CLIENT_KEYFILE."
    return MethodFailure(
        "client-set-up", "The client could not load its SSL certificate, key or authorities.", advice, False
    )


def _alerted(attempt: AttemptRecord, alert: str) -> MethodFailure:
    judge, holder = _side(attempt.failed_by), _side(1 - attempt.failed_by)
    certificate, authorities = f"AUTH_SSL_{holder.upper()}_CERTFILE", f"AUTH_SSL_{judge.upper()}_CAFILE"
    rejected = f"The {judge} rejected the {holder}'s SSL certificate"
    if alert == _EXPIRED:
        advice = f"Renew the {holder}'s {certificate}. If it and its authority are in date, check the {judge}'s clock."
        return MethodFailure(f"{holder}-certificate-expired", f"{rejected} as expired.", advice)
    if alert == _UNKNOWN_CA:
        text = f"{rejected}: it does not trust the authority that issued it."
        advice = f"Add that authority to the {judge}'s {authorities} or _CADIR, or mend the {holder}'s {certificate}."
        # A collector makes a certificate for itself by default, which no client trusts.
        was_set_up = attempt.failed_by == SERVER or attempt.method == "SCITOKENS"
        return MethodFailure(f"{holder}-certificate-untrusted", text, advice, was_set_up)
    advice = f"Check the {holder}'s {certificate} with openssl verify: its dates, and the {judge}'s {authorities}."
    if "certificate" in alert:
        hint = ", as for one that is not yet valid" if alert == _NOT_YET_VALID else ""
        return MethodFailure(f"{holder}-certificate-rejected", f"{rejected} (TLS alert: {alert}{hint}).", advice)
    if alert == _SEALED_ALERT and (attempt.failed_by == CLIENT or attempt.tls_answer >= _SMALLEST_CERTIFIED):
        text = f"The {judge} answered the {holder}'s SSL certificate with {alert}, which hides the reason."
        return MethodFailure(f"{holder}-certificate-rejected", text, advice)
    advice = "Compare AUTH_SSL_CIPHERLIST and the system's crypto policy on both sides, and the server's certificate."
    return MethodFailure("tls", f"The {judge} ended the TLS handshake (TLS alert: {alert}).", advice)


def _refused_after_handshake(attempt: AttemptRecord) -> MethodFailure:
    if attempt.method == "SCITOKENS":
        return MethodFailure(
            "rejected",
            "TLS worked, and the server then rejected the client's SciToken, which is encrypted.",
            "Check the SciToken's expiry, its audience against SCITOKENS_SERVER_AUDIENCE, and that the server's "
            "CERTIFICATE_MAPFILE has its issuer. The server's log at D_SECURITY gives the reason.",
        )
    if sent_no_certificate(attempt):
        text = "The client sent no SSL certificate, and the server requires one."
        return NO_CLIENT_CERTIFICATE._replace(text=text)
    return MethodFailure(
        "unmapped",
        "The client's SSL certificate passed TLS, and the server then refused it, as it does for a name that it "
        "cannot map.",
        "Add the certificate's subject to the server's CERTIFICATE_MAPFILE (see AUTH_SSL_REQUIRE_CLIENT_MAPPING).",
    )


def _side(side: int) -> str:
    return "client" if side == CLIENT else "server"


def _alert(data: bytes) -> str:
    """The alert among these TLS records, such as "unknown ca", or nothing."""
    if not data:
        return ""
    import dpkt

    try:
        records = dpkt.ssl.tls_multi_factory(data)[0]
    except dpkt.ssl.SSL3Exception:
        return ""
    for record in records:
        if record.type == _ALERT and len(record.data) == _PLAIN_ALERT_SIZE:
            number = dpkt.ssl.TLSAlert(record.data).description
            name = str(dpkt.ssl.alert_description_str.get(number, number))
            return name.rpartition("_AD_")[2].replace("_", " ").lower()
        if record.type in (_ALERT, _ENCRYPTED):
            return _SEALED_ALERT
    return ""
