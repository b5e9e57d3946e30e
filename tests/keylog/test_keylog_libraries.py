"""Finding libraries and placing probes, with built ELF files and a built /proc."""

import io
import os
import shutil
import struct

import pytest
from elftools.elf.hash import GNUHashTable

from cedarscope.errors import CedarscopeError
from cedarscope.keylog.daemons import DaemonScanner, Library, library_at
from cedarscope.keylog.probes import plan_probes
from cedarscope.keylog.watch import UNUSED_SECONDS, LibraryWatch

X86_64, ARM64, PPC64 = 62, 183, 21
LOADED_AT = 0x400000
CURRENT = ["_ZN7KeyInfoC1EPKhm8Protocoli", "_ZNK7KeyInfo10getKeyDataEv", "_ZNK7KeyInfo16getPaddedKeyDataEm"]
BEFORE_23_2 = ["_ZN7KeyInfoC1EPKhi8Protocoli", "_ZNK7KeyInfo10getKeyDataEv", "_ZNK7KeyInfo16getPaddedKeyDataEi"]


def elf(names=CURRENT, machine=X86_64):
    """A shared object that exports `names` at the file offsets 0x10, 0x20 and so on."""
    strings = "\0".join(["", ".gnu.hash", *names, ""]).encode()
    symbols = bytes(24) + b"".join(
        struct.pack("<IBBHQQ", strings.index(name.encode()), 0x12, 0, 1, LOADED_AT + 0x10 * number, 8)
        for number, name in enumerate(names, 1)
    )
    chain = [GNUHashTable.gnu_hash(name) & ~1 | (name == names[-1]) for name in names]
    hashes = struct.pack(f"<4IqI{len(chain)}I", 1, 1, 1, 0, -1, 1, *chain)
    body, headers = b"", bytes(64)
    for name, kind, link, entry, data in [
        (0, 3, 0, 0, strings),
        (0, 11, 1, 24, symbols),
        (1, 0x6FFFFFF6, 2, 0, hashes),
    ]:
        headers += struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, 120 + len(body), len(data), link, 0, 1, entry)
        body += data
    header = struct.pack(
        "<16sHHIQQQI6H", b"\x7fELF\2\1\1", 3, machine, 1, 0, 64, 120 + len(body), 0, 64, 56, 1, 64, 4, 1
    )
    segment = struct.pack("<II6Q", 1, 5, 0, LOADED_AT, LOADED_AT, 120, 120, 0x1000)
    return header + segment + body + headers


@pytest.mark.parametrize(
    ("names", "machine", "made", "used"),
    [
        (CURRENT, X86_64, "cipher=%cx:u32 length=%dx:u32 k0=+0(%si):x64", "cipher=+24(%di):u32 begin=+0(%di):u64"),
        (CURRENT, ARM64, "cipher=%x3:u32 length=%x2:u32 k0=+0(%x1):x64", "cipher=+24(%x0):u32 begin=+0(%x0):u64"),
        (BEFORE_23_2, X86_64, "cipher=%cx:u32 length=%dx:u32", "cipher=+12(%di):u32 length=+8(%di):u32 k0=+0(+0(%di))"),
    ],
)
def test_probes_follow_the_processor_and_the_version(names, machine, made, used):
    probes = plan_probes(io.BytesIO(elf(names, machine)))
    assert [(probe.offset, probe.per_packet) for probe in probes] == [(0x10, False), (0x20, True), (0x30, True)]
    assert probes[0].fetch.startswith(made)
    assert probes[1].fetch.startswith(used)


@pytest.mark.parametrize(
    ("data", "reason"),
    [(elf(["main"]), "lacks the symbols"), (elf(machine=PPC64), "only x86-64 and arm64"), (b"text", "not a readable")],
    ids=["symbols", "processor", "format"],
)
def test_an_unfit_library_is_explained(data, reason):
    with pytest.raises(CedarscopeError, match=reason):
        plan_probes(io.BytesIO(data))


def test_a_damaged_library_raises_only_our_error(tmp_path):
    whole, refused = elf(), 0
    for at in range(len(whole)):
        (tmp_path / "lib.so").write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        with open(tmp_path / "lib.so", "rb") as damaged:
            try:
                plan_probes(damaged)
            except CedarscopeError:
                refused += 1
    assert 0 < refused < len(whole)


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library").write_bytes(elf())
    return library_at(tmp_path / "library")


@pytest.fixture
def proc(tmp_path):
    (tmp_path / "proc").mkdir()
    return tmp_path / "proc"


def install(proc, name):
    program = proc.parent / "root/usr/sbin" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_bytes(elf())
    return program


def add_process(proc, pid, name, library, mapped="/opt/my condor/libcondor_utils_25_0_1.so (deleted)", parent=1):
    process = proc / str(pid)
    (process / "map_files").mkdir(parents=True)
    (process / "map_files/500000-600000").symlink_to(library.path)
    (process / "root").symlink_to(proc.parent / "root")
    (process / "exe").symlink_to(install(proc, name))
    (process / "comm").write_text(f"{name}\n")
    (process / "status").write_text(f"Name:\tx\nPPid:\t{parent}\nUid:\t0\t105\t0\t105\n")
    (process / "maps").write_text(
        f"00400000-00500000 r--p 00000000 fe:00 77   {mapped}\n00500000-00600000 r-xp 00100000 fe:00 77   {mapped}\n"
    )


def test_daemons_are_found_as_they_come_and_go(proc, library):
    scanner = DaemonScanner(None, proc)
    add_process(proc, 7, "python3", library)
    assert scanner.scan() == []
    add_process(proc, 8, "condor_master", library)
    name = "/opt/my condor/libcondor_utils_25_0_1.so (deleted) (process 8)"
    assert scanner.scan() == [Library(library.identity, name, proc / "8/map_files/500000-600000", trusted=True)]
    shutil.rmtree(proc / "8")
    assert scanner.scan() == []


def test_a_users_own_htcondor_is_trusted_only_when_named(proc, library):
    add_process(proc, 8, "condor_master", library)
    (proc / "8/status").write_text("Uid:\t1000\t1000\t1000\t1000\n")
    os.chown(library.path, os.geteuid() or 1000, -1)
    assert [found.trusted for found in DaemonScanner(None, proc).scan()] == [False]
    assert [found.trusted for found in DaemonScanner([8], proc).scan()] == [True]


def test_only_named_processes_are_scanned_and_a_reused_id_is_not(proc, library):
    add_process(proc, 7, "python3", library)
    add_process(proc, 8, "condor_master", library)
    scanner = DaemonScanner([7], proc)
    assert [found.path.parts[-3] for found in scanner.scan()] == ["7"]
    shutil.rmtree(proc / "7")
    scanner.scan()
    add_process(proc, 7, "condor_master", library)
    assert scanner.scan() == []


def test_the_shadow_is_found_before_one_runs_and_again_after_an_upgrade(proc, library):
    add_process(proc, 8, "condor_master", library)
    scanner, shadow = DaemonScanner([8], proc), install(proc, "condor_shadow")
    for _ in range(2):
        found = scanner.scan()[1]
        assert (found.name, found.identity) == ("/usr/sbin/condor_shadow", library_at(shadow).identity)
        install(proc, "upgrade").replace(shadow)


def test_a_shadow_that_a_user_owns_is_not_probed_unasked(proc, library):
    add_process(proc, 8, "condor_master", library)
    os.chown(install(proc, "condor_shadow"), os.geteuid() or 1000, -1)
    assert [found.identity for found in DaemonScanner(None, proc).scan()] == [library.identity]


@pytest.mark.parametrize(("pids", "due"), [(None, "7 8 9 10 11"), ([7], "7 9"), ([11], "11")])
def test_running_shadows_count_with_the_installation_that_started_them(proc, library, pids, due):
    add_process(proc, 7, "condor_master", library)
    add_process(proc, 8, "condor_schedd", library)
    add_process(proc, 10, "condor_schedd", library_at(install(proc, "another library")))
    for pid, parent in ((9, 8), (11, 10)):
        add_process(proc, pid, "condor_shadow (deleted)", library, "/usr/lib/libc.so.6", parent)
    found = [one.path.relative_to(proc).parts[0] for one in DaemonScanner(pids, proc).scan()]
    assert sorted(found, key=int) == due.split()


@pytest.mark.parametrize(("pid", "reason"), [(7, "not an HTCondor daemon"), (9, "no process 9")])
def test_a_wrong_process_id_is_explained(proc, library, pid, reason):
    add_process(proc, 7, "sshd", library, "/usr/lib/libc.so.6")
    with pytest.raises(CedarscopeError, match=reason):
        DaemonScanner([pid], proc)


class FakeTrace(dict):
    def add(self, _library, probe):
        self[probe.offset] = probe
        return probe.offset

    def remove(self, event):
        del self[event]


def test_per_packet_probes_end_after_catching_up_and_all_end_with_the_daemons(library):
    watch = LibraryWatch(trace := FakeTrace(), 100, print)
    for now, in_use, probes in [
        (0, 2, 3),
        (99, 1, 3),
        (101, 1, 1),
        (102, 0, 1),
        (102 + UNUSED_SECONDS, 0, 0),
        (500, 1, 3),
    ]:
        assert watch.update([library] * in_use, now) == []
        assert len(trace) == probes


def test_no_catching_up_sets_no_per_packet_probe(library):
    LibraryWatch(trace := FakeTrace(), 0, print).update([library], 0)
    assert [probe.per_packet for probe in trace.values()] == [False]


def test_an_untrusted_library_is_reported_once_and_probed_when_root_loads_it(library):
    watch = LibraryWatch(FakeTrace(), 100, print)
    untrusted = Library(library.identity, "glidein", library.path, trusted=False)
    assert "--pid" in watch.update([untrusted], 0)[0]
    assert watch.update([untrusted], 1) == []
    assert not watch.probing
    watch.update([untrusted, library], 2)
    assert watch.probing
