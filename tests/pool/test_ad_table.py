import json
import re

import pytest

from support.cedar import Decoded, message
from support.command import run_on
from support.packets import Conversation
from support.recordings import recordings

COMPARABLE = r"/(healthy|healthy-udp|healthy-idle|healthy-hibernate|lost-updates|power-loss)\."


@pytest.mark.parametrize("found", recordings(COMPARABLE), ids=str)
def test_the_replayed_table_is_the_real_collectors(found):
    def execute_hosts(ads):
        wanted = [ad for ad in ads if re.match(r"(slot1@)?ep\d", ad["Name"])]
        return {(ad["MyType"], ad["Name"]): (ad.get("UpdatesLost", 0), ad.get("Offline", False)) for ad in wanted}

    assert execute_hosts(json.loads(run_on(found, "ads", "--json").out)) == execute_hosts(found.truth["ads_at_end"])


def slot(sequence=1, name="slot1@ep1", started=100, **more):
    return {"Name": f'"{name}"', "UpdateSequenceNumber": sequence, "DaemonStartTime": started, **more}


def table(*messages, wait=0):
    conversation = Conversation().connect()
    for items in messages:
        conversation.send(0, message(*items))
    pool = Decoded(conversation.wait(wait).close().frames).pool
    return {entry.name: entry.stored().to_dict() for entry in pool.ads.entries(pool.time)}


@pytest.mark.parametrize(
    ("second", "lost"), [(slot(6), 0), (slot(9), 3), (slot(5), 1), (slot(2), 1), (slot(1, started=200), 0)]
)
def test_lost_updates_are_counted_as_the_collector_counts_them(second, lost):
    ad = table((0, slot(5)), (0, second))["slot1@ep1"]
    assert (ad["UpdatesTotal"], ad["UpdatesLost"]) == (2, lost)


def test_an_update_replaces_and_a_merge_adds():
    ads = table((0, slot(1, Old=1)), (0, slot(2, Kept=1)), (73, slot(2, New=1)), (73, slot(name="absent")))
    assert list(ads) == ["slot1@ep1"]
    assert ads["slot1@ep1"].keys() & {"Old", "Kept", "New"} == {"Kept", "New"}


@pytest.mark.parametrize(
    ("query", "left"),
    [
        ({"Name": '"a"', "Requirements": "true"}, ["b"]),  # a key wins over Requirements
        ({"Requirements": '( TARGET.Name == "B" )'}, ["a"]),
        ({"Requirements": "Cpus > 1"}, ["a", "b"]),
        ({"Name": '"a"', "TargetType": '"StartD"'}, ["a", "b"]),  # the daemon's ad is another
    ],
)
def test_invalidation(query, left):
    assert list(table((0, slot(name="a")), (0, slot(name="b")), (13, query))) == left


def test_a_silent_ad_outlives_only_its_lifetime():
    updates = (0, slot(name="a")), (0, slot(name="b", ClassAdLifetime=5000)), (0, slot(name="c", Offline="true"))
    assert list(table(*updates, wait=890)) == ["a", "b", "c"]
    assert list(table(*updates, wait=910)) == ["b", "c"]


def test_two_collectors_do_not_count_each_others_updates():
    frames = []
    for address in ("192.0.2.1", "192.0.2.3"):
        frames += (
            Conversation(callee=(address, 9618)).connect().send(0, message(0, slot(1)) + message(0, slot(2))).frames
        )
    pool = Decoded(frames).pool
    assert [(entry.counters.total, entry.counters.lost) for entry in pool.ads.entries(pool.time)] == [(2, 0)]
