import random

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cedarscope.wire.keyring import FIRST_CREDITS, TAG_TRIAL, KeyRing, Search
from cedarscope.wire.nonce import Recovery
from support.cedar import Decoded
from support.packets import read
from support.recordings import recording


@pytest.mark.parametrize("size", [1, 8, 16, 4091])
def test_the_nonce_follows_from_one_packet(size):
    rng = random.Random(size)
    key, nonce, plain, header = rng.randbytes(32), rng.randbytes(16), rng.randbytes(size), rng.randbytes(5)
    recovery = Recovery(key, header, AESGCM(key).encrypt(nonce, plain, header))
    assert (recovery.nonce(), recovery.opening()) == (nonce, plain[:512])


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
