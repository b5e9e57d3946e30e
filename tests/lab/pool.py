"""A real HTCondor pool on one machine. Needs root, and a tree built by `make-root`."""

import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from .config import BASE, BEHIND_NAT, DAEMONS, POWER, SHORT_INTERVALS
from .network import HOSTS, Network, address, address6, private_address
from .security import SECURITY
from .shell import LabError, run, until

USER = "alice"
_FOLDERS = ("log", "spool", "execute", "lock", "passwords.d", "tokens.d", "work", "tmp")
# A uprobe reaches every process that has loaded a file, so each host runs its own copies of those that hold keys.
_BINARIES = ("usr/lib/libcondor_utils_*.so", "usr/sbin/condor_shadow")
_COMM_LENGTH = 15  # the kernel cuts a process's name here
# The first process of a host: $1 is the root, $2 the host's folder, $3 its name. It stays, to reap orphans.
_INIT = """
hostname "$3"
mount -t proc proc "$1/proc"
mount --bind "$2" "$1/srv/host"
mount --bind "$2/tmp" "$1/tmp"
mount --bind "$2/hosts" "$1/etc/hosts"
for file in $(cd "$2/own" && find . -type f); do mount --bind "$2/own/$file" "$1/$file"; done
mount --bind /dev/null "$1/etc/resolv.conf"
exec chroot "$1" bash -c 'trap "exit 0" TERM; touch /tmp/up; while :; do sleep 1000 & wait; done'
"""
_SET_UP = f"""
flock /srv sh -c 'id {USER} || useradd -m {USER}'
cd /srv/host
chmod 1777 /tmp
chmod 700 passwords.d tokens.d
chmod 600 passwords.d/POOL
chown condor: log spool execute lock
chown {USER}: work
"""


class Pool(Network):
    """Hosts cm, cm2, ap, ap2, ep1 to ep4 and desk, each with its own network, processes and folder /srv/host.

    with Pool(root) as pool:
        pool.up("cm", "ap", "ep1")
        pool.ready()
        pool.submit("echo hello")
        pool.job("Job terminated")
    """

    def __init__(
        self, root: Path, security: str = "stock", config: str = "", *, default_intervals: bool = False
    ) -> None:
        super().__init__()
        self.root = root.resolve()
        if not (self.root / "usr/sbin/condor_master").exists():
            raise LabError(f"{root} holds no HTCondor: build it with `python -m tests.lab make-root`")
        self.dir = Path(self.enter_context(tempfile.TemporaryDirectory(prefix=self.tag)))
        self._config = f"{BASE}{'' if default_intervals else SHORT_INTERVALS}{SECURITY[security]}\n{config}\n"
        self.patience = 400 if default_intervals else 90  # seconds to wait for a line in a log
        self._signing_key = secrets.token_hex(16)
        self._inits: dict[str, int] = {}
        self._masters: dict[str, subprocess.Popen[bytes]] = {}

    @property
    def hosts(self) -> list[str]:
        return list(self._inits)

    def binaries(self, host: str) -> list[Path]:
        """This machine's paths to a host's own library and shadow. Probes on them read that host's keys alone."""
        return [self.dir / host / "own" / next(self.root.glob(one)).relative_to(self.root) for one in _BINARIES]

    # Hosts and daemons

    def up(self, *hosts: str) -> None:
        """Start HTCondor on each host, in order. A host that `add` has not made gets the defaults."""
        self.add_missing(*hosts)
        for host in hosts:
            if DAEMONS[host]:
                self.start(host)
            if "COLLECTOR" in DAEMONS[host]:
                self.sees(host, "CollectorLog", "CollectorAd")

    def add_missing(self, *hosts: str) -> None:
        for host in hosts:
            if host not in self._inits:
                self.add(host)

    def add(
        self, host: str, config: str = "", *, signing_key: str = "", offload: bool = False, nat: bool = False
    ) -> None:
        """Make a host, with the pool's signing key unless given another, and a token signed with it."""
        self.attach(host, offload, nat)
        self._furnish(host, BEHIND_NAT + config if nat else config, signing_key or self._signing_key)
        self._boot(host)
        self.sh(host, _SET_UP)
        self.issue_token(host)

    def _furnish(self, host: str, config: str, signing_key: str) -> None:
        home = self.dir / host
        for folder in _FOLDERS:
            (home / folder).mkdir(parents=True)
        for pattern, copy in zip(_BINARIES, self.binaries(host), strict=True):
            copy.parent.mkdir(parents=True)
            shutil.copy(next(self.root.glob(pattern)), copy)
        names = [f"{ip} {name}.pool.example {name}\n" for name in HOSTS for ip in self._addresses(name)]
        (home / "hosts").write_text("127.0.0.1 localhost\n" + "".join(names))
        (home / "power").write_text(POWER)
        (home / "power").chmod(0o755)
        (home / "passwords.d/POOL").write_text(signing_key)
        (home / "condor_config").write_text(f"DAEMON_LIST = MASTER {DAEMONS[host]}\n{self._config}{config}\n")

    def _addresses(self, host: str) -> list[str]:
        return [private_address(host)] if host in self.behind_nat else [address(host), address6(host)]

    def _boot(self, host: str) -> None:
        (self.root / "srv/host").mkdir(exist_ok=True)
        (self.root / "etc/hosts").touch()
        isolate = ["unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child"]
        script = ["sh", "-ec", _INIT, "init", str(self.root), str(self.dir / host), f"{host}.pool.example"]
        unshare = self.enter_context(subprocess.Popen([*self.in_network(host), *isolate, *script]))
        self.callback(unshare.kill)
        until((self.dir / host / "tmp/up").exists, f"{host} to boot")
        self._inits[host] = int(Path(f"/proc/{unshare.pid}/task/{unshare.pid}/children").read_text())
        # The end of init is the end of every process of the host, and unshare returns once they are all gone.
        self.callback(unshare.wait)
        self.callback(os.kill, self._inits[host], signal.SIGTERM)

    def issue_token(self, host: str, identity: str = "condor@cm.pool.example", options: str = "") -> None:
        self.sh(host, f"umask 077; condor_token_create -identity {identity} {options} > /srv/host/tokens.d/pool")

    def start(self, host: str, environment: str = "") -> None:
        self._masters[host] = self.spawn(host, f"{environment} exec condor_master -f")

    def stop(self, host: str) -> None:
        """Shut HTCondor down on a host, as its service manager would."""
        self.kill(host, "condor_master", signal.SIGTERM)
        self._masters.pop(host).wait(60)

    # Processes

    def inside(self, host: str, command: str, user: str = "root") -> list[str]:
        """The words that run a shell command on a host, in its work folder."""
        enter = f"nsenter --target {self._inits[host]} --mount --uts --net --pid --root --wd"
        become = f"setpriv --reuid {user} --regid {user} --clear-groups"
        environment = "env -i -C /srv/host/work PATH=/usr/sbin:/usr/bin TZ=UTC CONDOR_CONFIG=/srv/host/condor_config"
        return [*shlex.split(f"{enter} {environment} {become}"), "sh", "-ec", command]

    def sh(self, host: str, command: str, user: str = "root", *, check: bool = True) -> str:
        """Run a shell command on a host and return its output."""
        return run(*self.inside(host, command, user), check=check)

    def spawn(self, host: str, command: str, user: str = "root") -> subprocess.Popen[bytes]:
        """Start a shell command on a host. It ends with the pool at the latest."""
        process = subprocess.Popen(self.inside(host, command, user), stdin=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def pids(self, host: str, daemon: str) -> list[int]:
        """This machine's ids of one daemon's processes on one host."""
        space = Path(f"/proc/{self._inits[host]}/ns/pid").readlink()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has just ended
                name = (process / "comm").read_text().strip()
                if name == daemon[:_COMM_LENGTH] and (process / "ns/pid").readlink() == space:
                    found.append(int(process.name))
        return sorted(found)

    def kill(self, host: str, daemon: str, number: signal.Signals = signal.SIGKILL) -> None:
        pids = self.pids(host, daemon)
        if not pids:
            raise LabError(f"{host} runs no {daemon}")
        for pid in pids:
            with suppress(ProcessLookupError):  # a child that went with its parent
                os.kill(pid, number)

    # Logs

    def log(self, host: str, name: str) -> str:
        """The text of a host's logs that match a glob, such as StarterLog*."""
        return "".join(path.read_text(errors="replace") for path in sorted((self.dir / host / "log").glob(name)))

    def sees(self, host: str, log: str, text: str, count: int = 1) -> str:
        """Wait until a log has `count` lines that hold `text`. Returns the first, without its time."""
        line = re.compile(rf"^(?:\d\d/\d\d/\d\d \S+ )?(.*{re.escape(text)}.*)\n", re.MULTILINE)
        awaited = f"{count} of {text!r} in {log} on {host}"
        until(lambda: len(line.findall(self.log(host, log))) >= count, awaited, self.patience)
        return str(line.findall(self.log(host, log))[0])

    def ready(self, host: str = "ep1") -> None:
        """Wait until the central manager's collector has heard from an execute host."""
        self.sees("cm", "CollectorLog", f"slot1@{host}")

    # Jobs

    def work(self, name: str, host: str = "ap") -> Path:
        """This machine's path to a file in the folder that jobs are submitted from."""
        return self.dir / host / "work" / name

    def put(self, name: str, data: bytes, host: str = "ap") -> Path:
        path = self.work(name, host)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return path

    def submit(self, script: str, lines: str = "", *, flags: str = "", queue: int | str = 1, host: str = "ap") -> None:
        """Submit a shell script from an access point. `lines` are added to its submit description."""
        defaults = "executable = job.sh\noutput = job.out\nerror = job.err\nlog = job.log\n"
        defaults += "should_transfer_files = YES\nrequest_disk = 5GB\n"
        self.put("job.sh", f"#!/bin/sh\n{script}\n".encode(), host).chmod(0o755)
        self.put("job.sub", f"{defaults}{lines}\nqueue {queue}\n".encode(), host)
        self.sh(host, f"chown -R {USER}: .")
        self.sh(host, f"condor_submit {flags} job.sub", USER)

    def job_log(self, host: str = "ap") -> str:
        path = self.work("job.log", host)
        return path.read_text() if path.exists() else ""

    def job(self, text: str, count: int = 1, host: str = "ap") -> None:
        """Wait until the job log holds `text` that many times."""
        until(lambda: self.job_log(host).count(text) >= count, f"{count} of {text!r} in the job log", self.patience)
