"""Plays a scenario on a fresh pool and writes the recording's folder."""

import gzip
import json
import re
import shutil
import tarfile
from pathlib import Path

from .recorded_pool import RecordedPool
from .scenarios import SCENARIOS
from .security import SECURITY
from .shell import LabError

_TROUBLE = re.compile("^.*(?:PERMISSION DENIED|AUTHENTICATE:1003|timeout reading|NOT accepted).*", re.MULTILINE)


def parse_name(name: str) -> tuple[str, str]:
    """The two parts of SCENARIO.SECURITY."""
    title, _, security = name.partition(".")
    if title not in SCENARIOS or security not in SECURITY:
        raise LabError(f"{name} is not SCENARIO.SECURITY: see `python -m tests.lab list`")
    return title, security


def record(root: Path, folder: Path, seed: int) -> None:
    """Record the scenario that the folder is named after. A failed run leaves an earlier one as it was."""
    title, security = parse_name(folder.name)
    scenario = SCENARIOS[title]
    with RecordedPool(root, security, scenario.config, seed, default_intervals=scenario.default_intervals) as pool:
        folder.mkdir(parents=True, exist_ok=True)
        pool.truth |= {"story": scenario.story, "security": security}
        try:
            with pool.recording:
                scenario.play(pool)
            if title.startswith("healthy"):
                _require_health(pool)
            pool.note_end()
        except LabError:
            _pack_logs(pool, folder / "failed-logs.tar.xz")
            raise
        _pack_logs(pool, folder / "logs.tar.xz")
        with pool.pcap.open("rb") as plain, gzip.open(folder / "capture.pcap.gz", "wb", compresslevel=6) as packed:
            shutil.copyfileobj(plain, packed)
        shutil.copyfile(pool.keys, folder / "keys.log")
        (folder / "truth.json").write_text(json.dumps(pool.truth, indent=1, ensure_ascii=False) + "\n", "utf-8")


def _require_health(pool: RecordedPool) -> None:
    """A real pool has mishaps of its own, such as a schedd and a negotiator waiting for each other at start-up."""
    for host in pool.hosts:
        if trouble := _TROUBLE.search(pool.log(host, "*Log*")):
            raise LabError(f"the pool was not healthy, so record it again. {host} logged: {trouble[0]}")


def _pack_logs(pool: RecordedPool, path: Path) -> None:
    with tarfile.open(path, "w:xz") as archive:
        for host in pool.hosts:
            for log in sorted((pool.dir / host / "log").glob("*Log*")):
                archive.add(log, f"{host}/{log.name}")
