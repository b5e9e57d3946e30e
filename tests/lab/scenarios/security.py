"""Hosts that the collector does not let in. In each, ep2 is at fault and ep1 is healthy. All need `stock`."""

import time

from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES


def _forget_signing_key(p: RecordedPool) -> None:
    """With the key, ep2's daemons would sign a good token for themselves."""
    p.sh("ep2", "rm /srv/host/passwords.d/POOL")


def _turned_away(p: RecordedPool, host: str, log: str, text: str) -> None:
    p.begin("cm", "ep1", "ep2")
    p.ready()
    p.note_log(host, log, text, count=2)
    time.sleep(2)


@scenario()
def auth_failure(p: RecordedPool) -> None:
    """ep2 holds a token signed with another key; ep1 is healthy."""
    p.add("ep2", signing_key="not-this-pools-key")
    _turned_away(p, "ep2", "StartLog", "AUTHENTICATE:1003")


@scenario("COLLECTOR_DEBUG = D_SECURITY")
def expired_token(p: RecordedPool) -> None:
    """ep2's token has expired; ep1 is healthy."""
    p.add("ep2")
    p.issue_token("ep2", options="-lifetime 1")
    _forget_signing_key(p)
    time.sleep(2)
    _turned_away(p, "ep2", "StartLog", "AUTHENTICATE:1003")
    p.note_log("cm", "CollectorLog", "expired")


@scenario("STARTD_DEBUG = D_SECURITY")
def foreign_token(p: RecordedPool) -> None:
    """ep2's only token was issued by the trust domain cm.other.example, so it has none to offer; ep1 is healthy."""
    p.add("ep2", "TRUST_DOMAIN = cm.other.example", signing_key="the-other-pools-key")
    _forget_signing_key(p)
    _turned_away(p, "ep2", "StartLog", "AUTHENTICATE:1003")
    p.note_log("ep2", "StartLog", "trust domain cm.other.example")


@scenario()
def denied(p: RecordedPool) -> None:
    """ep2's token is valid, but its identity may not advertise; ep1 is healthy."""
    p.add("ep2")
    p.issue_token("ep2", "guest@cm.pool.example")
    _forget_signing_key(p)
    _turned_away(p, "cm", "CollectorLog", "PERMISSION DENIED")


@scenario(FEW_UPDATES)
def policy_mismatch(p: RecordedPool) -> None:
    """ep2 never encrypts, and the collector requires it; ep1 is healthy."""
    p.add("ep2", "SEC_DEFAULT_ENCRYPTION = NEVER\nSEC_DEFAULT_INTEGRITY = NEVER\nUPDATE_INTERVAL = 5")
    _turned_away(p, "cm", "CollectorLog", "Unable to reconcile")


@scenario(FEW_UPDATES, "SEC_DEFAULT_CRYPTO_METHODS = AES")
def no_shared_cipher(p: RecordedPool) -> None:
    """ep2 offers only 3DES, and the collector only AES; ep1 is healthy."""
    p.add("ep2", "SEC_DEFAULT_CRYPTO_METHODS = 3DES\nUPDATE_INTERVAL = 5")
    _turned_away(p, "ep2", "StartLog", "provided no crypto method to use;")
