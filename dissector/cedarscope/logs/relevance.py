"""Which lines of a log matter to a question, at any debug level."""

import re
from collections.abc import Iterable, Sequence

_TROUBLE = re.compile(
    r"\b(?:errors?|fail(?:ed|ure|ing|s)?|denied|cannot|can't|could ?n[o']t|unable|refus(?:ed|ing)|reject(?:ed|ing)"
    r"|timed out|timeout (?:reading|writing)|exception|died|dropping|warning|invalid|lost|abort(?:ed|ing)?|on hold"
    r"|not found|giving up|no match|not accepted|reset by peer|socket closed|stale ad|out of memory|hung|exceeded"
    r"|caught signal|(?:exit(?:ed|ing) with status) (?!0\b|10[0-2]\b)\d+)\b",
    re.IGNORECASE,
)
# Healthy daemons write these, though they have such words.
_ROUTINE = re.compile(
    r"failed to open \S*shared_port_ad|SIOCETHTOOL|safely ignore|Cannot determine rotationality|, 0 failed to load"
    r"|, 0 rejected|Error file: |Success = True|Failed to write ToE tag|invoking reaper|stash_plugin -classad"
    r"|Can't receive negotiation header|FAILED to get number of expressions|unregister_family|error unregistering pid"
    r"|assuming final_update"
    r"|Query info: |Failed to find OsUser|Can't open directory \"[^\"]*(?:tokens|passwords|config)"
)
# These hold keys, or a job's arguments and environment under no telltale name.
_PRIVATE = re.compile(
    r"KEYPRINTF|\bEnv(?:ironment)? = |About to exec|Using wrapper|SetAttribute\(|\b[Aa]rg(?:ument)?s ?[=:]"
    r"|, \.\.\.\) failed|read job arguments|Arguments updated|Attempting to run|Runnning|\b[Ee]xecing\b"
)
_SHADOWS_JOB = re.compile(r"\((\d+\.\d+)\) \(\d")
_JOB = re.compile(r"\b(?:[Jj]ob|Rejected|Matched) \(?(\d+\.\d+)\b(?!\.\d)")
_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<=\[)[\da-f]*:[\da-f:]+(?=\])")


def shadows_job(text: str) -> str:
    """The job whose shadow wrote a line of the ShadowLog, or nothing."""
    match = _SHADOWS_JOB.search(text)
    return match[1] if match else ""


class Relevance:
    """`expected` is as a finding's log line: alternatives between " / ", with "...", N and M for what varies.

    `peers` are the names and addresses of the others who are concerned, and `own` those of the log's host.
    With no peers, lines about any host count.
    """

    def __init__(self, job: str | None, expected: str, own: Sequence[str], peers: Sequence[str]) -> None:
        self._job = job
        self._expected = [
            [part.strip() for part in re.split(r"\.\.\.|\b[NM]\b", text) if part.strip()]
            for text in expected.split(" / ")
            if text.strip()
        ]
        self._hosts = _any_of([*own, *peers]) if peers else None
        self._peers = _any_of(peers)
        self.has_peers = self._peers is not None

    def names_peer(self, text: str) -> bool:
        return self._peers is not None and self._peers.search(text) is not None

    def weight(self, text: str, is_of_one_job: bool) -> int:
        """0 for a line that does not matter. A daemon that serves one job may rightly name any host."""
        is_expected = any(all(part in text for part in parts) for parts in self._expected)
        is_trouble = _TROUBLE.search(text) is not None and _ROUTINE.search(text) is None
        if not (is_expected or is_trouble) or _PRIVATE.search(text):
            return 0
        jobs = _SHADOWS_JOB.findall(text) or _JOB.findall(text)
        if self._job and jobs and self._job not in jobs:
            return 0
        if self._hosts and not is_of_one_job and _ADDRESS.search(text) and not self._hosts.search(text):
            return 0
        return 1 + 2 * is_expected + self.names_peer(text)


def _any_of(words: Iterable[str]) -> re.Pattern[str] | None:
    """As whole words: 192.0.2.1 is not in 192.0.2.11."""
    choices = "|".join(re.escape(word) for word in words if word)
    return re.compile(rf"(?<![\w.])(?:{choices})(?!\w|\.\d)", re.IGNORECASE) if choices else None
