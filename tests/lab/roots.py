"""A root is a Debian tree that holds HTCondor's daemons and tshark. Every host of a pool runs in it."""

from pathlib import Path

from .shell import run

SUITES = {"trixie": "HTCondor 23.9, Wireshark 4.4", "sid": "HTCondor 25.14, Wireshark 4.6"}
PACKAGES = "condor tshark procps iproute2 libfaketime openssl python3"
DOWNLOAD_SECONDS = 1800


def make_root(suite: str, root: Path) -> None:
    run("debootstrap", "--variant=minbase", suite, root, timeout=DOWNLOAD_SECONDS)
    start_no_service = root / "usr/sbin/policy-rc.d"
    start_no_service.write_text("#!/bin/sh\nexit 101\n")
    start_no_service.chmod(0o755)
    install = f'DEBIAN_FRONTEND=noninteractive chroot "$1" apt-get install -y --no-install-recommends {PACKAGES}'
    script = f'mount -t proc proc "$1/proc" && {install}'
    run("unshare", "--mount", "sh", "-c", script, "install", root, timeout=DOWNLOAD_SECONDS)
