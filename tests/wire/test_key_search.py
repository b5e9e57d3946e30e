import random
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cedarscope.records.events import LimitReached
from cedarscope.wire.ciphers import Key
from cedarscope.wire.decryption import AesState
from cedarscope.wire.keybudget import FIRST_CREDITS, RECOVERY_TRIAL, RESERVE, TAG_TRIAL, Budget
from cedarscope.wire.keylist import KeyList
from cedarscope.wire.keyring import KeyRing, Search
from cedarscope.wire.nonce import Recovery
from cedarscope.wire.protection import Cfb
from cedarscope.wire.session import Session
from support.cedar import Decoded
from support.old_connections import OldConnections
from support.packets import read
from support.recordings import recording

REUSED = Path(__file__).with_name("session-id-reused")


@pytest.mark.parametrize("size", [1, 8, 16, *range(500, 530), 4091])
def test_the_nonce_follows_from_one_packet(size):
    rng = random.Random(size)
    key, nonce, plain, header = rng.randbytes(32), rng.randbytes(16), rng.randbytes(size), rng.randbytes(5)
    recovery = Recovery(header, AESGCM(key).encrypt(nonce, plain, header))
    assert (recovery.nonce(AesState(key)), recovery.opening(AesState(key))) == (nonce, plain[:512])


def ring_of(count, timed=False):
    ring = KeyRing()
    log = ring.new_log()
    for number in range(count):
        ring.add(log, "AES", number.to_bytes(32), 1000.0 + number if timed else 0.0)
    return ring


def trials_to_find(ring, number, time=0.0, search=None):
    tried = []

    def trial(key):
        tried.append(int.from_bytes(key.material))
        return tried[-1] == number

    return ring.find(search or Search(aes=True), trial, time, fresh=True) is not None, len(tried)


def test_after_one_key_is_found_the_next_is_tried_first():
    ring = ring_of(50_000)
    assert trials_to_find(ring, 40_000)[0]
    assert trials_to_find(ring, 40_001) == (True, 1)
    assert trials_to_find(ring, 39_990)[1] < 40


def test_a_time_hint_leads_straight_to_the_key():
    assert trials_to_find(ring_of(50_000, timed=True), 30_000, time=31_000.2)[1] < 5


def test_keys_that_never_fit_cost_a_bounded_number_of_trials():
    ring = ring_of(10_000)
    total = sum(trials_to_find(ring, -1)[1] for _ in range(1000))
    assert total < 2 * FIRST_CREDITS[TAG_TRIAL]
    assert ring.cut_short


def test_a_capture_that_starts_inside_a_message_finds_its_key_in_a_long_log(tmp_path):
    found = recording("healthy.stock")
    frames = read(found.capture)
    update = [m for m in Decoded(frames, [found.keys]).messages if m.type == "UPDATE_STARTD_AD" and m.size > 4200][1]
    rng = random.Random(0)
    others = "".join(f"AES {rng.randbytes(32).hex()}\n" for _ in range(3000))
    (tmp_path / "keys").write_text(others + found.keys.read_text())
    late = Decoded(frames[update.frame - 1 :], [tmp_path / "keys"])
    first = next(m for m in late.messages if m.connection.client_port == update.connection.client_port)
    assert (first.type, first.sealed) == ("UNKNOWN", False)
    assert late.coverage.encrypted == 0


def test_a_session_tries_only_the_keys_that_came_since():
    ring, search = ring_of(100), Search(aes=True)
    assert trials_to_find(ring, 100, search=search) == (False, 100)
    ring.add(ring.logs[0], "AES", (100).to_bytes(32))
    assert trials_to_find(ring, 100, search=search) == (True, 1)


@pytest.mark.parametrize("name", ["healthy.stock", "healthy.3des", "healthy-udp.stock", "healthy-midstream.stock"])
def test_wrong_keys_read_exactly_what_no_keys_read(name):
    frames = read(recording(name).capture)
    wrong, none = Decoded(frames, [recording("25.14/healthy.stock").keys]), Decoded(frames)
    assert [(m.type, m.shown()) for m in wrong.messages] == [(m.type, m.shown()) for m in none.messages]
    assert wrong.coverage.encrypted == none.coverage.encrypted > 100_000


@pytest.mark.parametrize("size", [0, 1, 2, 9])
def test_wherever_the_search_starts_it_meets_each_key_once(size):
    keys = KeyList()
    for number in range(size):
        keys.add("AES", bytes(32), 1.0 + number)
    for last_found in range(-1, size):
        keys.note_found(last_found, fresh=False)
        for time in range(size + 2):
            assert sorted(keys.likeliest_first(float(time), False, 0)) == list(range(size))


def search_old_connections(tmp_path, count, keys, ring=None, **kind):
    pool, ring = OldConnections(count), ring or KeyRing()
    (tmp_path / "keys").write_text(pool.key_log(keys, **kind))
    return Decoded(pool.frames, [tmp_path / "keys"], ring), ring


@pytest.mark.parametrize(
    ("kind", "keys", "trials_each"),
    [
        ({"earlier": True, "shuffled": True, "hints": True}, 8000, 1),
        ({"lag": 0.25}, 8000, 20),
        ({"earlier": True}, 8000, 10),
        ({"earlier": True, "shuffled": True}, 200, 80),
    ],
    ids=["hints", "begun with the capture", "in the order of updates", "in random order"],
)
def test_connections_older_than_the_capture_all_open_in_few_trials(tmp_path, kind, keys, trials_each):
    decoded, ring = search_old_connections(tmp_path, 200, keys, **kind)
    assert decoded.types == ["UPDATE_MASTER_AD"] * 200
    assert ring.trials <= 200 * trials_each


def test_a_search_that_was_cut_short_says_so_and_hints_need_no_search(tmp_path):
    def spent_ring():
        ring = KeyRing()
        for _ in range(20):
            ring._budget.pay(RECOVERY_TRIAL, ring._budget.allowed(RECOVERY_TRIAL, 8020), found=False)
        return ring

    decoded, _ = search_old_connections(tmp_path, 20, 8000, spent_ring(), earlier=True, shuffled=True)
    (limit,) = (event for event in decoded.events if isinstance(event, LimitReached))
    sealed = sum(message.sealed for message in decoded.messages)
    assert limit.name == "key-trials"
    assert f"for {sealed} sessions the search stopped before it had tried all 8,000 keys" in limit.detail
    decoded, ring = search_old_connections(tmp_path, 20, 8000, spent_ring(), earlier=True, shuffled=True, hints=True)
    assert (decoded.coverage.encrypted, ring.cut_short) == (0, 0)


def test_a_search_that_reaches_the_last_key_was_not_cut_short():
    ring = ring_of(300_000)
    assert trials_to_find(ring, -1) == (False, 300_000)
    assert not ring.cut_short


def test_searches_that_succeed_are_bounded_too():
    budget, total = Budget(), 0
    for _ in range(5000):
        trials = min(100_000, budget.allowed(RECOVERY_TRIAL, 200_000))
        budget.pay(RECOVERY_TRIAL, trials, found=True)
        total += trials
    assert total < RESERVE // RECOVERY_TRIAL + 5000 * 250


def test_a_hint_that_comes_late_or_is_stale_does_no_harm():
    ring, search = ring_of(100), Search(aes=True)
    search.connection = "a:1,b:2"
    ring.add_hint("a:1,b:2", Key("AES", (7).to_bytes(32)))
    assert trials_to_find(ring, 500, search=search) == (False, 101)
    ring.add_hint("a:1,b:2", Key("AES", (500).to_bytes(32)))
    assert trials_to_find(ring, 500, search=search) == (True, 1)


def test_a_session_id_that_returns_with_a_new_key_is_opened():
    """Real, 25.14: two connections of a DAGMan job, from before it was held and after it was released."""
    frames, keys = read(REUSED / "capture.pcap.gz"), REUSED / "keys.log"
    decoded = Decoded(frames, [keys])
    assert len({message.connection.session for message in decoded.messages} - {""}) == 1
    assert (decoded.coverage.unknown, decoded.coverage.encrypted) == (0, 0)


def test_without_its_new_key_a_returning_session_is_encrypted_and_not_unknown(tmp_path):
    frames, outcomes = read(REUSED / "capture.pcap.gz"), []
    for line in (REUSED / "keys.log").read_text().splitlines():
        (tmp_path / "keys").write_text(line)
        outcomes.append(Decoded(frames, [tmp_path / "keys"]).coverage)
    assert [(bool(one.encrypted), one.unknown) for one in outcomes] == [(True, 0)] * 2


def test_a_returning_session_gets_its_new_3des_key_too():
    ring, old, new = KeyRing(), Key("3DES", bytes(range(24))), Key("3DES", bytes(range(100, 124)))
    log, session = ring.new_log(), Session(ring, "3DES")
    for key in (old, new):
        ring.add(log, key.cipher, key.material)
    for key in (old, new, old):
        sealed = key.stream()(bytes(7) + b"\5")  # within its first block, CFB is its own inverse
        assert Cfb(session).reader(sealed).integer() == 5
