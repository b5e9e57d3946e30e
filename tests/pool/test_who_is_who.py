"""Machines and daemons are known by what they say of themselves, since an address may be many's."""

import json

import pytest

from cedarscope import api
from cedarscope.protocol.layout import LAYOUTS
from cedarscope.streams.flow import CALLER
from support.built_pools import COLLECTOR, framed, slot_ad, update
from support.command import run_on
from support.packets import START, Conversation, merge, write
from support.recordings import recording

NAT = "192.0.2.100"


def clients(name):
    report = json.loads(run_on(recording(name), "analyze", "--json").out)
    return {(client["daemon"], client["machine"], client["host"]) for client in report["overview"]["clients"]}


def test_the_machines_behind_a_nat_are_told_apart():
    assert {client for client in clients("healthy-nat.stock") if client[0] == "startd"} == {
        ("startd", "ep1.pool.example", NAT),
        ("startd", "ep2.pool.example", NAT),
    }


def test_a_nat_is_named_after_none_of_them():
    found = recording("healthy-nat.stock")
    assert api.analyze(found.capture, found.keys).pool.directory.name(NAT) == NAT


def test_a_collector_that_forwards_is_not_named_after_a_slot():
    assert {client for client in clients("25.14/healthy-collector-tree.stock") if client[0] == "collector"} == {
        ("collector", "cm.pool.example", "192.0.2.1"),
        ("collector", "", "192.0.2.4"),
    }


def test_a_tree_of_collectors_lists_each_slot_once():
    found = recording("25.14/healthy-collector-tree.stock")
    slots = [ad.string("Name") for ad in api.ads(found.capture, found.keys) if ad.string("MyType") == "Machine"]
    assert {name.partition("@")[2] for name in slots} == {f"ep{number}.pool.example" for number in (1, 2, 3)}
    assert len(slots) == len(set(slots))


@pytest.mark.parametrize(("version", "kept"), [("10.7.0", 2), ("10.8.0", 1)])
def test_an_old_collector_keeps_two_ads_of_one_name_from_different_addresses(version, kept, tmp_path):
    """Built: the lab has no release that old."""
    said = {"CondorVersion": f"$CondorVersion: {version} 2023-07-31 BuildID: 1 $"}
    own = slot_ad("pool", "cm", 1, MyType="Collector", MyAddress="<192.0.2.1:9618>", **said)
    talks = [Conversation(("192.0.2.1", 40000), COLLECTOR, START).connect()]
    talks[0].send(CALLER, framed(LAYOUTS["UPDATE_COLLECTOR_AD"], command=19, ad=own))
    for second, address in enumerate(["192.0.2.11", "192.0.2.12"], 1):
        talks.append(Conversation((address, 40000), COLLECTOR, START + second).connect())
        talks[-1].send(CALLER, update(slot_ad("slot1@clone", "clone", 1, MyAddress=f"<{address}:9618>", **said)))
    ads = api.ads(write(tmp_path / "pool.pcap", merge(*(talk.frames for talk in talks))))
    assert [ad.string("Name") for ad in ads].count("slot1@clone") == kept
