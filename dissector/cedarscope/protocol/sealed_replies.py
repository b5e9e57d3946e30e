"""The refusals that the lengths of messages give away, under AES with no key."""

from typing import Final

from cedarscope.protocol.commands import CLIENT, QMGMT_WRITE_CMD, numbers_of
from cedarscope.protocol.lengths import NUMBER

# What was turned down, or probably was.
NEW_CLUSTER: Final = "NewCluster"
NEW_PROC: Final = "NewProc"
COMMIT: Final = "CommitTransaction"  # or accepted with a warning, which is as long
JOB_ACTION: Final = "ACT_ON_JOBS"  # or it found no job to act on
COMMAND: Final = "command"

_ACT_ON_JOBS: Final = numbers_of("ACT_ON_JOBS")[0]
_SPOOLS: Final = numbers_of("SPOOL_JOB_FILES SPOOL_JOB_FILES_WITH_PERMS")
# When these succeed, their reply has a result and at most two short values.
_BRIEFLY_ANSWERED: Final = numbers_of(
    "DRAIN_JOBS CANCEL_DRAIN_JOBS ENABLE_USERREC DISABLE_USERREC RESET_USERREC DELETE_USERREC SET_PRIORITYFACTOR"
)
SEALED_COMMANDS: Final = frozenset([QMGMT_WRITE_CMD, _ACT_ON_JOBS, *_SPOOLS, *_BRIEFLY_ANSWERED])

_TWO_NUMBERS: Final = 2 * NUMBER  # a call with one argument, or a failure with its errno
_SHORTEST_COMMIT_ERROR: Final = 80  # a result, an errno and an ad with a code and a reason
_SHORTEST_ERROR_AD: Final = 110  # a result, a code and a reason


class SealedDialogue:
    """Follows one connection from its first message."""

    def __init__(self, command: int) -> None:
        self._command = command
        self._requests = 0
        self._replies = 0
        self._request = 0  # the size of the latest
        self._is_submission = False
        self._has_cluster = False
        self._has_proc = False
        self._failed_before = False

    def add(self, side: int, size: int) -> str:
        """Returns what this message turns down, if anything."""
        if side == CLIENT:
            self._requests, self._request = self._requests + 1, size
            return ""
        self._replies += 1
        if self._command == QMGMT_WRITE_CMD:
            return self._queue_reply(size)
        if self._replies > 1 or self._command == _ACT_ON_JOBS:
            return ""
        # A schedd that accepts a spool first sends a go-ahead or an ack, which are ads.
        return COMMAND if (size == NUMBER if self._command in _SPOOLS else size >= _SHORTEST_ERROR_AD) else ""

    def close(self) -> str:
        """A client confirms a job action only if it succeeded for some job."""
        return JOB_ACTION if self._command == _ACT_ON_JOBS and self._requests == self._replies == 1 else ""

    def _queue_reply(self, size: int) -> str:
        request = self._request
        if self._requests == 1:  # only a submission begins by asking for the schedd's capabilities
            self._is_submission = request == _TWO_NUMBERS and size > _TWO_NUMBERS
        elif not self._is_submission:
            return ""
        elif request == NUMBER and not self._has_proc:
            self._has_cluster = size == NUMBER
            return NEW_CLUSTER if size == _TWO_NUMBERS or size >= _SHORTEST_COMMIT_ERROR else ""
        elif request == size == _TWO_NUMBERS and self._has_cluster:
            # A client that gives up destroys its cluster, which fails alike. So once it has a job, it takes two.
            failed_before, self._failed_before = self._failed_before, True
            return NEW_PROC if failed_before == self._has_proc else ""
        elif request == _TWO_NUMBERS and size == NUMBER:
            self._has_proc = self._has_cluster
        elif request <= _TWO_NUMBERS and size >= _SHORTEST_COMMIT_ERROR and self._has_proc:
            return COMMIT
        return ""
