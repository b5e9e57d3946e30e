"""Records never change, travel between processes, and hold no secret."""

import pickle
import re

import pytest

from cedarscope import api
from cedarscope.pool.pool import PoolObserver
from cedarscope.records.events import CaptureEnd, ConnectionClosed, ConnectionOpened, Wait, WaitOver
from cedarscope.records.excerpt import digest
from cedarscope.records.message import MessageRecord
from support.leaks import MARKED, marks_in
from support.recordings import recording

VARIED = ["healthy-ccb.stock", "healthy-udp.clear", "stalled-transfer.stock", "25.14/healthy-collector-tree.stock"]


class Keeper(PoolObserver):
    """Keeps the records that are always made, each with how it read when it came."""

    def __init__(self):
        self.records, self.as_they_came = [], []

    def attach(self, pool):
        pool.watch(self.event)

    def event(self, event):
        self.records.append(event)
        self.as_they_came.append(repr(event))


def kept(found):
    keeper = Keeper()
    api.analyze(found.capture, found.keys, observers=[keeper])
    return keeper


@pytest.mark.parametrize("name", VARIED)
def test_a_record_is_the_same_at_the_end_and_in_another_process(name):
    keeper = kept(recording(name))
    assert [repr(record) for record in keeper.records] == keeper.as_they_came
    assert pickle.loads(pickle.dumps(keeper.records)) == keeper.records
    for record in {type(record): record for record in keeper.records}.values():
        with pytest.raises(AttributeError):
            record.time = 0.0


def test_a_record_with_a_change_is_another_record():
    closed = next(record for record in kept(recording(VARIED[0])).records if isinstance(record, ConnectionClosed))
    connection = closed.connection
    changed = connection._replace(user="alice")
    assert (changed.user, changed.tcp) == ("alice", connection.tcp)
    assert changed != connection == changed._replace(user=connection.user)
    assert len({connection, changed, connection._replace()}) == 2
    with pytest.raises(AttributeError):
        connection.tcp.ends[0].sent = 0
    with pytest.raises(AttributeError):
        connection._replace(no_such_field=1)


@pytest.mark.parametrize("name", VARIED)
def test_whatever_opens_or_waits_ends_once_and_before_the_capture_does(name):
    *records, last = kept(recording(name)).records
    assert isinstance(last, CaptureEnd)

    def ids(kind):
        return [record.connection.id for record in records if isinstance(record, kind)]

    assert len(ids(ConnectionClosed)) == len(set(ids(ConnectionClosed)))
    assert set() < set(ids(ConnectionOpened)) <= set(ids(ConnectionClosed))
    assert set(ids(Wait)) == set(ids(WaitOver))


def test_an_observer_and_the_list_of_messages_agree():
    found, seen = recording("healthy-ccb.stock"), []

    def described(message):
        return message.frame, message.type, message.src, message.dst, message.connection, message.shown()

    class Observer(PoolObserver):
        def event(self, event):
            if isinstance(event, MessageRecord):
                seen.append(described(event))

    api.analyze(found.capture, found.keys, observers=[Observer()])
    assert len(seen) > 250
    assert [described(message) for message in list(api.messages(found.capture, found.keys))] == seen


def test_no_record_holds_a_marked_secret():
    assert marks_in(repr([message.shown(True) for message in api.messages(MARKED.capture, MARKED.keys)]))
    assert marks_in(" ".join(kept(MARKED).as_they_came)) == set()


def test_no_record_holds_the_secret_of_a_claim():
    found = recording("healthy.stock")
    claims = {message.string("claim_id") for message in api.messages(found.capture, found.keys)} - {""}
    secrets = {re.search(r"[0-9a-f]{32,}$", claim.split(" ")[0])[0] for claim in claims}
    text = " ".join(kept(found).as_they_came)
    assert secrets and not [secret for secret in secrets if secret in text]
    assert any(digest(claim) in text for claim in claims)
