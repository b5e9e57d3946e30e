"""Plays a scenario on a fresh pool and writes the recording's folder."""

import gzip
import json
import re
import shutil
import tarfile
from pathlib import Path

from cedarscope.keylog import record_keys

from .scenarios import SCENARIOS
from .security import SECURITY
from .shell import LabError
from .take import Take

_TROUBLE = re.compile("^.*(?:PERMISSION DENIED|AUTHENTICATE:1003|timeout reading|NOT accepted).*", re.MULTILINE)


def parse_name(name: str) -> tuple[str, str]:
    """The two parts of SCENARIO.SECURITY."""
    title, _, security = name.partition(".")
    if title not in SCENARIOS or security not in SECURITY:
        raise LabError(f"{name} is not SCENARIO.SECURITY: see `python -m tests.lab list`")
    return title, security


def record(root: Path, folder: Path, seed: int) -> None:
    """Record the scenario that the folder is named after. A failed take leaves an earlier one as it was."""
    title, security = parse_name(folder.name)
    scenario = SCENARIOS[title]
    with Take(root, security, scenario.config, seed) as take:
        folder.mkdir(parents=True, exist_ok=True)
        take.truth |= {"story": scenario.story, "security": security}
        keys = take.dir / "keys.log"
        try:
            with record_keys(keys, [take.library], new_only=True), take.recording:
                scenario.play(take)
            if title.startswith("healthy"):
                _require_health(take)
            take.note_end()
        except LabError:
            _pack_logs(take, folder / "failed-logs.tar.xz")
            raise
        _pack_logs(take, folder / "logs.tar.xz")
        with take.pcap.open("rb") as plain, gzip.open(folder / "capture.pcap.gz", "wb", compresslevel=6) as packed:
            shutil.copyfileobj(plain, packed)
        shutil.copyfile(keys, folder / "keys.log")
        (folder / "truth.json").write_text(json.dumps(take.truth, indent=1, ensure_ascii=False) + "\n", "utf-8")


def _require_health(take: Take) -> None:
    """A real pool has mishaps of its own, such as a schedd and a negotiator waiting for each other at start-up."""
    for host in take.hosts:
        if trouble := _TROUBLE.search(take.log(host, "*Log*")):
            raise LabError(f"the pool was not healthy, so record it again. {host} logged: {trouble[0]}")


def _pack_logs(take: Take, path: Path) -> None:
    with tarfile.open(path, "w:xz") as archive:
        for host in take.hosts:
            for log in sorted((take.dir / host / "log").glob("*Log*")):
                archive.add(log, f"{host}/{log.name}")
