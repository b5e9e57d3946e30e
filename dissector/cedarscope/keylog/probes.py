"""Where in HTCondor's library a session key can be read, and the uprobes that read it."""

from dataclasses import dataclass
from typing import BinaryIO, Final

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import GNUHashSection

from cedarscope.errors import CedarscopeError


@dataclass(frozen=True)
class Probe:
    offset: int  # in the file
    fetch: str  # in the syntax of the kernel's uprobe_events; `events` parses what it prints
    per_packet: bool  # fires when a key is used, not when it is made


@dataclass(frozen=True)
class _KeyInfo:
    """One generation of HTCondor's class KeyInfo. Its first member always points at the key."""

    constructor: str  # (key, length, cipher, duration)
    # One of these runs whenever a key is used: the first for AES and Blowfish, the second for 3DES.
    accessors: tuple[str, str]
    # Read on an accessor's entry. Its returned pointer would give neither length nor cipher, and cost another trap.
    members: str


# The members changed together with the constructor's signature, so the symbol tells the layout.
_GENERATIONS: Final = (
    _KeyInfo(  # from 23.2: a vector, then the cipher
        "_ZN7KeyInfoC1EPKhm8Protocoli",
        ("_ZNK7KeyInfo10getKeyDataEv", "_ZNK7KeyInfo16getPaddedKeyDataEm"),
        "cipher=+24({this}):u32 begin=+0({this}):u64 end=+8({this}):u64",
    ),
    _KeyInfo(  # before: pointer, length, cipher
        "_ZN7KeyInfoC1EPKhi8Protocoli",
        ("_ZNK7KeyInfo10getKeyDataEv", "_ZNK7KeyInfo16getPaddedKeyDataEi"),
        "cipher=+12({this}):u32 length=+8({this}):u32",
    ),
)
# Each packet passes one of these just before its key is used. Their timeout has been an int and a long.
_PACKET_FUNCTIONS: Final = tuple(
    f"_ZN8ReliSock6{function}{timeout}"
    for function in ("RcvMsg10rcv_packetEPKci", "SndMsg10snd_packetEPKcii")  # (peer, descriptor, ..., timeout)
    for timeout in "il"
)
# The first four integer arguments, `this` included, as the kernel names their registers.
_ARGUMENTS: Final = {"EM_X86_64": ("%di", "%si", "%dx", "%cx"), "EM_AARCH64": ("%x0", "%x1", "%x2", "%x3")}


def plan_probes(library: BinaryIO) -> list[Probe]:
    """The probes for one library, or CedarscopeError with what it lacks."""
    try:
        return _plan(ELFFile(library))
    except CedarscopeError:
        raise
    except Exception as error:  # on a damaged file, pyelftools raises many kinds besides its own
        raise CedarscopeError(f"it is not a readable ELF library ({error})") from error


def _plan(elf: ELFFile) -> list[Probe]:
    if elf["e_machine"] not in _ARGUMENTS:
        raise CedarscopeError(f"it is built for {elf.get_machine_arch()}, and only x86-64 and arm64 are known")
    this, key, length, cipher = _ARGUMENTS[elf["e_machine"]]
    for generation in _GENERATIONS:
        constructor, *accessors = (_file_offset(elf, name) for name in (generation.constructor, *generation.accessors))
        if constructor and all(accessors):
            made = f"cipher={cipher}:u32 length={length}:u32 {_key_words(key)}"
            used = f"{generation.members.format(this=this)} {_key_words(f'+0({this})')}"
            uses = [Probe(at, used, per_packet=True) for at in accessors]
            return [Probe(constructor, made, per_packet=False), *uses, *_socket_probes(elf)]
    raise CedarscopeError("it lacks the symbols of KeyInfo's constructor, getKeyData or getPaddedKeyData")


def _socket_probes(elf: ELFFile) -> list[Probe]:
    """These only give hints, so a library that lacks the functions is read without them."""
    _, _, descriptor, _ = _ARGUMENTS[elf["e_machine"]]
    offsets = (_file_offset(elf, name) for name in _PACKET_FUNCTIONS)
    return [Probe(at, f"socket={descriptor}:u32", per_packet=True) for at in offsets if at]


def _key_words(pointer: str) -> str:
    """Four fetches, not one array: past the end of a short key there may be no page, which fails a whole fetch."""
    return " ".join(f"k{word}=+{8 * word}({pointer}):x64" for word in range(4))


def _file_offset(elf: ELFFile, name: str) -> int:
    """0 if the library does not export `name`."""
    table = elf.get_section_by_name(".gnu.hash")
    symbol = table.get_symbol(name) if isinstance(table, GNUHashSection) else None
    return next(elf.address_offsets(symbol["st_value"]), 0) if symbol else 0
