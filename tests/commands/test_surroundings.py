"""The command in a process that lacks something: a standard stream, memory, descriptors or UTF-8."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from support import packets
from support.built_pools import cut_input
from support.recordings import recording

CAPTURE = recording("partial-get.stock").capture


def in_shell(line, *words):
    """`line` runs "$@", which is the command."""
    command = ["sh", "-c", line, "sh", sys.executable, "-m", "cedarscope", *words]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def after(preparation, *words):
    code = f"import sys\nfrom cedarscope.__main__ import main\n{preparation}\nsys.exit(main())"
    environment = os.environ | {"CEDARSCOPE_DEBUG": ""}
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, env=environment)


@pytest.mark.parametrize(
    ("redirection", "words", "reason"),
    [
        ("<&-", ["analyze", "-"], "standard input is closed"),
        ("<&-", ["export", "-", "-o", "/dev/null"], "standard input is closed"),
        (">&-", ["analyze", CAPTURE], "standard output is closed"),
        (">&-", ["lua"], "standard output is closed"),
        (">/dev/full", ["analyze", CAPTURE], "No space left"),
    ],
)
def test_an_unusable_standard_stream_is_one_line(redirection, words, reason):
    done = in_shell(f'"$@" {redirection}', *words)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, reason in line) == (2, True)


def test_with_stderr_closed_diagnostics_stay_out_of_the_results(tmp_path):
    done = in_shell('"$@" 2>&-', "analyze", CAPTURE, "--json", "--html", tmp_path / "report.html")
    assert (done.returncode, json.loads(done.stdout)["findings"][0]["name"]) == (0, "partial-get")


def test_running_out_of_memory_while_decoding_is_one_line():
    greedy = "from cedarscope.cli import transfers\ntransfers.transfer_lines = lambda *_: bytes(1 << 60)"
    done = after(greedy, "transfers", CAPTURE)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "out of memory" in line) == (2, True)


def test_a_library_that_does_not_fit_in_memory_is_one_line():
    unmappable = """
class Loader:
    def find_spec(self, name, *_):
        if name == "cedarscope.capture":
            raise ImportError("core.so: failed to map segment from shared object")
sys.meta_path.insert(0, Loader())
"""
    done = after(unmappable, "analyze", CAPTURE)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "out of memory" in line) == (2, True)


@pytest.mark.parametrize("module", ["argparse", "cedarscope.capture"])
def test_ctrl_c_during_imports_prints_nothing(module):
    interrupting = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, args: event == "import" and args[0] == {module!r} and signal.raise_signal(signal.SIGINT))
"""
    done = after(interrupting, "analyze", CAPTURE)
    assert (done.returncode, done.stderr) == (130, "")


def test_extraction_under_an_ascii_locale(tmp_path):
    capture = packets.write(tmp_path / "in.pcap", cut_input("données-数据"))
    line = 'LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0 "$@"'
    assert in_shell(line, "transfers", capture, "--extract", tmp_path / "out").returncode == 0
    assert [os.fsencode(path.name) for path in tmp_path.glob("out/*/*")] == ["données-数据.partial".encode()]


def test_more_hosts_than_descriptors(tmp_path):
    for host in range(1500):
        source = (f"10.1.{host // 250}.{host % 250 + 1}", 40000)
        frames = [packets.datagram(b"x", packets.START + second, source, ident=second) for second in range(3)]
        (tmp_path / str(host)).mkdir()
        file = packets.write(tmp_path / str(host) / "pool.pcap", frames)
        if host % 2:
            file.write_bytes(gzip.compress(file.read_bytes()))
    done = in_shell('ulimit -n 1024; "$@"', "analyze", tmp_path, "--json")
    assert (done.returncode, json.loads(done.stdout)["capture"]["packets"]) == (0, 4500)
