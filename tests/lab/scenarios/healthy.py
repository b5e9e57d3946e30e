"""Healthy pools, in each of the ways that one can be set up."""

import time

from ..network import SWITCH
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, UDP, add_behind_ccb, job_ends, ordinary_job

_SSL = """
SEC_DEFAULT_AUTHENTICATION_METHODS = FS,SSL
SEC_CLIENT_AUTHENTICATION_METHODS = FS,SSL
CERTIFICATE_MAPFILE = $(LOCAL_DIR)/work/map
AUTH_SSL_REQUIRE_CLIENT_CERTIFICATE = true
""" + "".join(
    f"AUTH_SSL_{side}_{file}FILE = $(LOCAL_DIR)/work/{name}\n"
    for side in ("CLIENT", "SERVER")
    for file, name in (("CA", "ca.pem"), ("CERT", "host.pem"), ("KEY", "host.key"))
)
_NEW_CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"


@scenario()
def healthy(p: RecordedPool) -> None:
    """A pool starts, answers queries and runs one job; then its execute host shuts down cleanly."""
    p.begin("cm", "ap", "ep1", "desk")
    p.ready()
    p.sh("desk", "condor_status; condor_status -any -long")
    ordinary_job(p)
    p.sh("desk", "condor_q -global -allusers", check=False)
    time.sleep(6)
    p.stop("ep1")


@scenario()
def healthy_idle(p: RecordedPool) -> None:
    """A pool starts and answers a query; its execute host shuts down cleanly."""
    p.begin("cm", "ep1", "desk")
    p.ready()
    time.sleep(11)
    p.sh("desk", "condor_status")
    p.stop("ep1")


@scenario(UDP)
def healthy_udp(p: RecordedPool) -> None:
    """As healthy, with updates over UDP and no shared port (daemons on random ports)."""
    healthy(p)


@scenario()
def healthy_ccb(p: RecordedPool) -> None:
    """The execute host takes no inbound connection, so it is reached through CCB. One job runs."""
    add_behind_ccb(p)
    p.begin("cm", "ap", "ep1")
    p.ready()
    ordinary_job(p)
    time.sleep(3)


@scenario("ENABLE_IPV6 = true", "ENABLE_IPV4 = false")
def healthy_ipv6(p: RecordedPool) -> None:
    """One job over IPv6, captured with `-i any` on the access point, segmentation offload on."""
    for host in ("cm", "ap", "ep1"):
        p.add(host, offload=True)
    p.begin("cm", "ap", "ep1", on="ap")
    p.ready()
    ordinary_job(p)
    time.sleep(3)


@scenario()
def healthy_midstream(p: RecordedPool) -> None:
    """The capture starts after the pool did: the update connections have no handshake in it."""
    p.up("cm", "ap", "ep1")
    p.ready()
    time.sleep(6)
    p.record(SWITCH)
    ordinary_job(p)
    time.sleep(11)


@scenario(_SSL, FEW_UPDATES)
def healthy_ssl(p: RecordedPool) -> None:
    """Hosts authenticate each other with SSL certificates, not tokens. One job runs."""
    p.add_missing("cm", "ap", "ep1")
    p.sh("cm", f"{_NEW_CERTIFICATE} -subj /CN=authority -keyout ca.key -out ca.pem")
    for host in p.hosts:
        _certify(p, host)
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.submit("echo hello")
    job_ends(p)
    method = p.sh("cm", "condor_status -constraint PartitionableSlot -af AuthenticationMethod")
    p.truth["authentication_method"] = method.strip()


def _certify(p: RecordedPool, host: str) -> None:
    for name in ("ca.pem", "ca.key"):
        p.put(name, p.work(name, "cm").read_bytes(), host)
    p.put("map", b"SSL (.*) condor@cm.pool.example\n", host)
    subject = f"-subj /CN={host}.pool.example -addext subjectAltName=DNS:{host}.pool.example"
    p.sh(host, f"{_NEW_CERTIFICATE} {subject} -CA ca.pem -CAkey ca.key -keyout host.key -out host.pem")
