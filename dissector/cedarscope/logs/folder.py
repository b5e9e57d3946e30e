"""One host's folder of logs: whose it is, which files are a daemon's, and in which zone they are stamped."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from cedarscope.capture.source import Source
from cedarscope.errors import CedarscopeError
from cedarscope.logs.log_file import open_log
from cedarscope.zone import Zone

LOG_NAMES = {
    "collector": "CollectorLog",
    "negotiator": "NegotiatorLog",
    "schedd": "SchedLog",
    "shadow": "ShadowLog",
    "startd": "StartLog",
    "starter": "StarterLog",
    "master": "MasterLog",
    "shared_port": "SharedPortLog",
    "credd": "CredLog",
}
# A suffix is a starter's slot or job, then a rotation's "old", number or date, then a compressor's.
# The startd's trial runs serve no job.
_FILE_NAME = re.compile(rf"({'|'.join(LOG_NAMES.values())})(?!\.(?:testing|boot)|.*\.lock$)(\..+|-\d.*)?")
_OWN_ADDRESS = re.compile(rb"DaemonCore: command socket at <\[?([\da-f.:]+?)\]?:\d+[?>](?:\S*?alias=([\w.-]+))?")
_BANNER = 16 << 10  # bytes at a log's start
_WITNESSES = 16  # files whose times are compared with their last stamps
_ZONE_STEP = 900  # seconds; every zone's offset is a multiple


class LogFolder:
    """Raises `CedarscopeError` if the folder cannot be listed."""

    def __init__(self, host: str, path: Path) -> None:
        self.path = path
        self.files: dict[str, list[Path]] = {}  # by the log's name
        try:
            for entry in sorted(path.iterdir()):
                if (name := _FILE_NAME.fullmatch(entry.name)) and entry.is_file():
                    self.files.setdefault(name[1], []).append(entry)
        except OSError as error:
            raise CedarscopeError(f"--logs {path}: {error.strerror}") from None
        # The names and addresses by which its host goes. There are none if neither the user nor the logs say.
        self.hosts = {host.lower().strip("[]")} if host else self._stated_hosts()

    def _all_files(self) -> list[Path]:
        return [path for paths in self.files.values() for path in paths]

    def _stated_hosts(self) -> set[str]:
        for path in self._all_files():
            with suppress(CedarscopeError), closing(Source(str(path), _BANNER)) as source:
                if stated := _OWN_ADDRESS.search(source.extend(b"", 0)):
                    return {(stated[2] or stated[1]).decode().lower()}
        return set()

    def zone(self, recorded: str, near: float) -> Zone:
        """The one that the files' own times prove, else the one `recorded` with the capture, else the reader's."""
        candidates = [*_named_zone(recorded), Zone()]
        proof = self._proven_offset(near)
        if proof is None:
            return candidates[0]
        offset, time = proof
        # A named zone is better than its offset, since it also knows when summer time ends.
        return next((zone for zone in candidates if zone.at(time).utcoffset() == offset), Zone(timezone(offset)))

    def _proven_offset(self, near: float) -> tuple[timedelta, float] | None:
        """A file was last changed when its last line was written, unless it has been copied. Two files must agree."""
        seen: list[tuple[int, float, Path]] = []
        for path in [paths[0] for paths in self.files.values()] + self._all_files()[:_WITNESSES]:
            with suppress(CedarscopeError, OSError), open_log(path, Zone(UTC), near) as log:
                line, changed = log.last(), path.stat().st_mtime
                if line is not None and line.stamp.wall.tzinfo is None:
                    ahead = log.time(line) - changed
                    offset = round(ahead / _ZONE_STEP) * _ZONE_STEP
                    if abs(ahead - offset) < 1.5 and abs(offset) <= 14 * 3600:
                        seen.append((offset, changed, path))
        seen = sorted(set(seen), key=lambda each: abs(each[1] - near))
        counts = Counter(offset for offset, _, _ in seen)
        return next(((timedelta(seconds=offset), time) for offset, time, _ in seen if counts[offset] > 1), None)


def log_folders(places: Iterable[str | os.PathLike[str]]) -> list[LogFolder]:
    """Each place is `DIR` or `HOST=DIR`. A DIR with no logs of its own may hold a folder named after each host."""
    folders: list[LogFolder] = []
    for place in [os.fspath(each) for each in places]:
        host, _, rest = place.partition("=")
        is_named = bool(rest) and "/" not in host and not os.path.isdir(place)
        folder = LogFolder(host, Path(os.path.expanduser(rest))) if is_named else LogFolder("", Path(place))
        found = [folder]
        if not folder.files and not is_named:
            found = [LogFolder(path.name, path) for path in sorted(folder.path.iterdir()) if path.is_dir()]
        if not any(each.files for each in found):
            raise CedarscopeError(f"--logs {folder.path}: it has no log such as SchedLog; try `condor_config_val LOG`")
        folders += [each for each in found if each.files]
    return folders


def _named_zone(name: str) -> list[Zone]:
    """A manifest gives a name, or else an offset. One that this host does not know is passed over."""
    from zoneinfo import ZoneInfo

    with suppress(ValueError, LookupError, OSError):
        return [Zone(datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name))]
    return []
