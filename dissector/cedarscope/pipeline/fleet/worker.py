"""A local worker: runs each call that arrives on standard input, until its parent is gone."""

import gc
import pickle
import signal
import sys
from contextlib import suppress

if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(50_000)  # as in the command itself
    with suppress(EOFError):
        while True:
            function, args = pickle.load(sys.stdin.buffer)
            pickle.dump(function(*args), sys.stdout.buffer)
            sys.stdout.buffer.flush()
