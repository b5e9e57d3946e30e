"""A pool that is being recorded, and what its own daemons and files say happened."""

import hashlib
import json
import random
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cedarscope.keylog import record_keys

from .network import SWITCH, private_address
from .pool import Pool

_AD_ATTRIBUTES = (
    "MyType",
    "Name",
    "UpdateSequenceNumber",
    "UpdatesTotal",
    "UpdatesLost",
    "Offline",
    "Absent",
    "HibernationLevel",
)
_JOB_LOG_LINES = 120


class RecordedPool(Pool):
    def __init__(self, root: Path, security: str, config: str, seed: int, *, default_intervals: bool = False) -> None:
        super().__init__(root, security, config, default_intervals=default_intervals)
        self.seed = seed
        self.random = random.Random(str(seed))
        self.truth: dict[str, Any] = {}
        self.pcap = self.dir / "capture.pcap"
        self.keys = self.dir / "keys.log"
        self.recording = ExitStack()
        self._probed: list[str] = []

    def log_keys(self, on: str, *, new_only: bool = False) -> None:
        """Start the key log of one host, or for the switch that of every host made so far."""
        self._probed = self.hosts if on == SWITCH else [on]
        binaries = [path for host in self._probed for path in self.binaries(host)]
        self.recording.enter_context(record_keys(self.keys, binaries, new_only=new_only))

    def record(self, on: str) -> None:
        """Start `-i any` on one host, as an admin does on a running pool, or a capture of the whole switch.

        The key log starts with it, unless `log_keys` came earlier.
        """
        if not self._probed:
            self.log_keys(on)
        self.truth["captured_on"] = on
        self.recording.enter_context(self.capture(self.pcap, on, "-i br0" if on == SWITCH else "-i any"))

    def begin(self, *hosts: str, on: str = SWITCH) -> None:
        """Start the recording, then the hosts, so that it holds each connection from its first packet."""
        self.add_missing(*hosts)
        self.log_keys(on, new_only=True)
        self.record(on)
        self.up(*hosts)

    def note_files(self, direction: str, *names: str) -> None:
        """Note that these files of the work folder were transferred."""
        for name in names:
            data = self.work(name).read_bytes()
            facts = {"name": name, "direction": direction, "size": len(data)}
            self.truth.setdefault("files", []).append(facts | {"sha256": hashlib.sha256(data).hexdigest()})

    def note_log(self, host: str, log: str, text: str, count: int = 1) -> None:
        """Wait for the log line that proves that the story happened, and note it."""
        line = self.sees(host, log, text, count)
        self.truth.setdefault("logs_say", []).append({"host": host, "log": log.rstrip("*"), "line": line})

    def tools(self, host: str, *commands: str, user: str = "root") -> None:
        """Run HTCondor's tools, which must succeed, and note that they ran."""
        for command in commands:
            self.sh(host, command, user)
            self.truth.setdefault("tools", []).append({"host": host, "command": command})

    def note_failure(self, host: str, command: str) -> None:
        """Run a tool that must fail, and note its complaint."""
        complaint = self.sh(host, f"! {command} 2>&1").strip()
        self.truth.setdefault("tools", []).append({"host": host, "command": command, "complaint": complaint})

    def ads(self) -> list[dict[str, Any]]:
        """The collector's table, absent ads included; empty if it is down."""
        found = []
        for flag in ("-any", "-absent"):
            text = self.sh("cm", f"condor_status {flag} -json -attributes {','.join(_AD_ATTRIBUTES)}", check=False)
            found += [{key: ad[key] for key in _AD_ATTRIBUTES if key in ad} for ad in json.loads(text.strip() or "[]")]
        return sorted(found, key=lambda ad: (ad["MyType"], ad["Name"]))

    def note_end(self) -> None:
        handlers = [line for line in self.log("cm", "CollectorLog").splitlines() if "Calling HandleReq" in line]
        self.truth |= {
            "version": self.sh("cm", "condor_version").split()[1],
            "hosts": {host: self.seen_as(host) for host in self.hosts},
            "ads_at_end": self.ads(),
            "job_log": self.job_log().splitlines()[:_JOB_LOG_LINES],
            "startd_updates_handled": sum("(UPDATE_STARTD_AD)" in line for line in handlers),
        }
        if self.behind_nat:
            self.truth["behind_nat"] = {host: private_address(host) for host in self.behind_nat}
