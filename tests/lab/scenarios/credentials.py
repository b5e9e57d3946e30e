"""Credentials and trust that fail, one way after another. All need `stock`."""

import time

from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, schedd_ready

_SSL = """
SEC_DEFAULT_AUTHENTICATION_METHODS = FS,SSL
CERTIFICATE_MAPFILE = $(LOCAL_DIR)/work/map
BOOTSTRAP_SSL_SERVER_TRUST = false
BOOTSTRAP_SSL_SERVER_TRUST_PROMPT_USER = false
""" + "".join(
    f"AUTH_SSL_{side}_{file}FILE = $(LOCAL_DIR)/work/{name}\n"
    for side in ("CLIENT", "SERVER")
    for file, name in (("CA", "ca.pem"), ("CERT", "host.pem"), ("KEY", "host.key"))
)
_NEW_CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
_EXPIRED = "-not_before 20200101000000Z -not_after 20210101000000Z"
_ADVERTISE = "condor_advertise -debug UPDATE_MASTER_AD ad"


def _certify(p: RecordedPool, host: str, name: str = "", options: str = "", authority: str = "ca") -> None:
    name = f"{name or host}.pool.example"
    subject = f"-subj /CN={name} -addext subjectAltName=DNS:{name} {options}"
    signer = f"-CA {authority}.pem -CAkey {authority}.key"
    p.sh(host, f"{_NEW_CERTIFICATE} {subject} {signer} -keyout host.key -out host.pem")


def _start(p: RecordedPool) -> None:
    p.put("ad", b'MyType = "DaemonMaster"\nName = "desk"\n', "desk")
    p.up("cm")
    time.sleep(2)
    p.record("desk")


def _start_with_certificates(p: RecordedPool) -> None:
    p.add_missing("cm", "desk")
    for authority in ("ca", "stranger"):
        p.sh("cm", f"{_NEW_CERTIFICATE} -subj /CN={authority} -keyout {authority}.key -out {authority}.pem")
        for name in (f"{authority}.pem", f"{authority}.key"):
            p.put(name, p.work(name, "cm").read_bytes(), "desk")
    p.put("map", b"SSL (desk) condor@cm.pool.example\n", "cm")
    for host in p.hosts:
        _certify(p, host)
    _start(p)


def _advertise(p: RecordedPool, method: str, settings: str = "") -> None:
    """The tool's status tells nothing, since a collector never answers an update."""
    command = f"env _CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS={method} {settings} {_ADVERTISE}"
    said = p.sh("desk", f"_CONDOR_TOOL_DEBUG=D_SECURITY {command} 2>&1", check=False)
    telling = [line for line in said.splitlines() if any(word in line for word in ("  err ", "not match", "ERROR"))]
    p.truth.setdefault("tools", []).append({"host": "desk", "command": command, "complaint": "\n".join(telling)})


@scenario(_SSL, FEW_UPDATES, "AUTH_SSL_REQUIRE_CLIENT_CERTIFICATE = true", "COLLECTOR_DEBUG = D_SECURITY")
def bad_certificates(p: RecordedPool) -> None:
    """desk tries SSL six times. The collector's certificate is expired, from an unknown authority, and for another
    name; then desk's own is expired, from an unknown authority, and missing."""
    _start_with_certificates(p)
    for faults in ({"options": _EXPIRED}, {"authority": "stranger"}, {"name": "other"}):
        _certify(p, "cm", **faults)
        _advertise(p, "SSL")
    _certify(p, "cm")
    for faults in ({"options": _EXPIRED}, {"authority": "stranger"}):
        _certify(p, "desk", **faults)
        _advertise(p, "SSL")
    p.sh("desk", "rm host.pem")
    _advertise(p, "SSL")
    p.note_log("cm", "CollectorLog", "Anonymous client is not allowed")


@scenario(_SSL, FEW_UPDATES)
def anonymous_certificates(p: RecordedPool) -> None:
    """desk passes SSL twice and is denied: with a certificate that the map file lacks, and with none."""
    _start_with_certificates(p)
    _certify(p, "desk", "unlisted")
    _advertise(p, "SSL")
    p.sh("desk", "rm host.pem")
    _advertise(p, "SSL")
    p.note_log("cm", "CollectorLog", "PERMISSION DENIED to unauthenticated@unmapped")


@scenario(
    _SSL,
    FEW_UPDATES,
    "SEC_DEFAULT_AUTHENTICATION_METHODS = FS,TOKEN,PASSWORD,KERBEROS,MUNGE,SCITOKENS",
    "SEC_PASSWORD_FILE = $(SEC_TOKEN_POOL_SIGNING_KEY_FILE)",
    'SEC_TOKEN_REVOCATION_EXPR = sub == "leaver@cm.pool.example"',
    "COLLECTOR_DEBUG = D_SECURITY",
)
def bad_credentials(p: RecordedPool) -> None:
    """desk tries one method at a time: FS from afar, Kerberos with no ticket, MUNGE with no munged, a SciToken that
    is none, a revoked token, a token that may only read, and the wrong pool password."""
    _start_with_certificates(p)
    p.put("scitoken", b"not-a-token\n", "desk")
    for method in ("FS", "KERBEROS", "MUNGE"):
        _advertise(p, method)
    _advertise(p, "SCITOKENS", "_CONDOR_SCITOKENS_FILE=/srv/host/work/scitoken")
    p.issue_token("desk", "leaver@cm.pool.example")
    _advertise(p, "TOKEN")
    p.issue_token("desk", options="-authz READ")
    _advertise(p, "TOKEN")
    p.sh("desk", "printf another-password > /srv/host/passwords.d/POOL")
    _advertise(p, "PASSWORD")
    p.note_log("cm", "CollectorLog", "has been revoked")


@scenario(FEW_UPDATES)
def distrusted_schedd(p: RecordedPool) -> None:
    """The negotiator's ALLOW_CLIENT leaves out the identity of the schedd's match session, so it hangs up.
    Only on 23.9: 25.14 trusts that session regardless."""
    p.add("cm", "NEGOTIATOR.ALLOW_CLIENT = condor@*/* condor_pool@*/*")
    p.up("cm", "ap", "ep1")
    p.ready()
    schedd_ready(p)
    p.record("ap")
    p.submit("true")
    p.note_log("cm", "NegotiatorLog", "DENIED authorization of server", count=4)


@scenario(FEW_UPDATES)
def no_token(p: RecordedPool) -> None:
    """ep2 has no token at all, and tries every other method that HTCondor offers by default."""
    p.add("ep2", "UPDATE_INTERVAL = 5")
    p.sh("ep2", "rm /srv/host/passwords.d/POOL /srv/host/tokens.d/pool")
    p.up("cm")
    p.record("cm")
    p.up("ep2")
    p.note_log("ep2", "StartLog", "Failed to start non-blocking update", count=2)
