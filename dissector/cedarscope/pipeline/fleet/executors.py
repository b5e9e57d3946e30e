"""Where tasks run: in local processes, or on a Dask cluster."""

import ipaddress
import logging
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from subprocess import PIPE, Popen
from typing import Any

from cedarscope.errors import CedarscopeError

ATTEMPTS = 2


class LocalWorkers(ThreadPoolExecutor):
    """Each thread drives one process.

    A `ProcessPoolExecutor` would fail every task when one worker dies, and run the caller's script again in each.
    """

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._own = threading.local()
        self.processes: list[Popen[bytes]] = []
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Future[Any]:  # type: ignore[override]
        return super().submit(self._run, pickle.dumps((function, args)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Also ends the tasks that are running, so that Ctrl-C is prompt."""
        with self._lock:
            self._closed = True
        for process in self.processes:
            process.kill()
        super().shutdown(cancel_futures=True)
        for process in self.processes:
            with suppress(BrokenPipeError), process:  # closes its pipes, and waits for it
                pass

    def _run(self, call: bytes) -> Any:
        for _ in range(ATTEMPTS):
            process: Any = getattr(self._own, "process", None) or self._start()
            try:
                process.stdin.write(call)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                self._own.process = None
        raise CedarscopeError(f"{ATTEMPTS} workers in turn died on it, perhaps for want of memory")

    def _start(self) -> Popen[bytes]:
        command = [sys.executable, "-P", "-m", "cedarscope.pipeline.fleet.worker"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with self._lock:
            if self._closed:
                raise CedarscopeError("the workers were stopped")
            # In a group of its own it is spared Ctrl-C, which the parent acts on.
            process = self._own.process = Popen(command, stdin=PIPE, stdout=PIPE, env=environment, process_group=0)
            self.processes.append(process)
        return process


def check_scheduler(address: str) -> None:
    """Results hold decrypted messages and are unpickled here, so they cross a network only under TLS."""
    scheme, _, place = address.rpartition("://")
    if scheme in ("tls", "wss"):
        return
    host = re.sub(r":\d+$", "", place).removeprefix("[").removesuffix("]")
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:  # any other name could stand for any host
        is_loopback = False
    if not is_loopback:
        raise CedarscopeError(
            f"{address}: decrypted messages would cross the network in clear; use a tls:// scheduler,"
            " or one on 127.0.0.1"
        )


@contextmanager
def dask_workers(address: str, note: Callable[[str], None]) -> Iterator[Executor]:
    """For the command: the workers of a running scheduler. Timeouts and TLS come from Dask's own configuration."""
    check_scheduler(address)
    try:
        from distributed import Client
    except ImportError:
        raise CedarscopeError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    logging.disable()  # Dask logs a traceback for each failure that it also raises
    # Made in two steps so that it is closed if it fails half-way. Left to the end, it would hold up the exit.
    client: Any = Client.__new__(Client)
    with closing(client):
        try:
            client.__init__(address, set_as_default=False)
            is_idle = not client.nthreads()
        except Exception as error:  # a bad address, certificate or peer each raise another kind
            raise CedarscopeError(f"{address}: cannot use this Dask scheduler: {error}") from None
        if is_idle:
            note(f"{address} has no workers yet; waiting for one")
        yield client.get_executor(pure=False)
