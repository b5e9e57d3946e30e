"""Session keys from this host's running HTCondor daemons, read with Linux uprobes.

`KeyFeed` starts the root process that owns the probes (`prober`) and hands over its key lines.
`record_keys` writes them to a file while a block runs.
"""

from cedarscope.keylog.feed import KeyFeed
from cedarscope.keylog.logfile import record_keys

__all__ = ["KeyFeed", "record_keys"]
