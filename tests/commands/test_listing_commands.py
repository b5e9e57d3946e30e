import gzip
import json
import re
import subprocess
import sys

import pytest

from cedarscope import api
from support.cedar import message
from support.command import run, run_on
from support.packets import Conversation, cut_file, read, write
from support.recordings import recording, recordings

HEALTHY = recording("healthy.stock")
READERS = ["analyze", "messages", "ads", "transfers", "jobs"]
OUTPUTS = [
    *([command] for command in READERS),
    *([command, "--json"] for command in READERS),
    ["messages", "-v"],
    ["who", "--by", "constraint"],
    ["ads", "--long", "--at", "+9"],
    ["ads", "--history", "slot1@ep1", "--long"],
    ["jobs", "--job", "1.0"],
]


@pytest.mark.parametrize("found", recordings(r"^\d.*/healthy(-ccb|-reconnect)?\."), ids=str)
def test_no_output_holds_a_secret(found):
    hidden = set(re.findall(r"[0-9a-f]{32,}", found.keys.read_text()))
    revealed = run_on(found, "messages", "--json", "--show-secrets").out
    hidden |= set(re.findall(r"[#\]]([0-9a-f]{64})", revealed)) | set(re.findall(r'"transfer_key":"(.+?)"', revealed))
    assert any(secret in revealed for secret in hidden)
    text = "".join(run_on(found, *words).out for words in OUTPUTS)
    assert not [secret for secret in hidden if secret in text]


@pytest.mark.parametrize("words", OUTPUTS, ids=" ".join)
def test_text_from_the_wire_cannot_drive_the_terminal(words, tmp_path):
    evil = '"slot1@ep1.\x1b]0;x\x07\u202e\n\udcff"'
    ad = {"Name": evil, "Machine": evil, "MyType": evil, "State": evil, "\x1b[31m": 1}
    frames = Conversation().connect().send(0, message(0, ad) + message(0, ad | {"New": evil})).close().frames
    result = run(words[0], write(tmp_path / "in.pcap", frames), *words[1:])
    assert result.status == 0
    assert (result.out + result.err).replace("\n", "").isprintable()


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("content", [None, b"", b"just some text\n" * 9])
def test_an_unreadable_input_gets_one_line_and_status_2(command, content, tmp_path):
    if content is not None:
        (tmp_path / "in.pcap").write_bytes(content)
    result = run(command, tmp_path / "in.pcap")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert "in.pcap" in result.err


@pytest.mark.parametrize("command", READERS)
def test_a_capture_with_no_htcondor_says_how_to_capture(command, tmp_path):
    frames = Conversation(callee=("192.0.2.1", 80)).connect().send(0, b"GET / HTTP/1.1\r\n\r\n").close().frames
    result = run(command, write(tmp_path / "web.pcap", frames))
    assert result.status == 0
    assert "cedarscope capture" in " ".join((result.out + result.err).split())


def test_damage_gives_the_results_so_far_and_a_cut_file_is_ordinary(tmp_path):
    frames = read(HEALTHY.capture)
    path = write(tmp_path / "in.pcap", frames[:300])
    assert run("messages", cut_file(path, 10)).status == 0
    write(path, frames[:300]).write_bytes(path.read_bytes() + b"\xff" * 99)
    result = run("messages", path)
    assert (result.status, "DC_AUTHENTICATE" in result.out, "damaged at byte" in result.err) == (2, True, True)
    with pytest.raises(api.CedarscopeError, match="damaged at byte"):
        list(api.events(path))


@pytest.mark.parametrize("command", READERS[1:])
def test_an_empty_listing_names_its_cause(command):
    assert "none fits the options" in run_on(HEALTHY, command, "--host", "192.0.2.99").err
    foreign = run(command, HEALTHY.capture, "--keys", recording("25.14/healthy.stock").keys)
    assert "fits none of the keys" in foreign.err


def test_an_export_replaces_only_an_export(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert run("export", HEALTHY.capture, "-o", tmp_path / "notes").status == 2
    assert (tmp_path / "notes").read_text() == "mine"
    assert [run("export", HEALTHY.capture, "-o", tmp_path / "out").status for _ in range(2)] == [0, 0]


def test_stdin_and_a_closed_pipe():
    command = f"{sys.executable} -m cedarscope messages - -v | head -1"
    done = subprocess.run(command, shell=True, input=gzip.decompress(HEALTHY.capture.read_bytes()), capture_output=True)
    assert (b"DC_AUTHENTICATE" in done.stdout, done.stderr) == (True, b"")


def test_message_filters():
    def rows(*words):
        return run_on(HEALTHY, "messages", "--json", *words).rows()

    everything = rows()
    assert {row["type"] for row in rows("--command", "13")} == {"INVALIDATE_STARTD_ADS"}
    assert rows("--command", "job_exit") == [row for row in everything if row["type"] == "job_exit"] != []
    assert rows("--connection", "3") == [row for row in everything if row["connection"] == 3] != []
    assert rows("--host", "ep1") == rows("--host", "192.0.2.11") == rows("--host", "EP1.pool.example") != []
    middle = everything[100]["time"]
    assert rows("--since", middle) == rows("--since", middle[11:]) == [r for r in everything if r["time"] >= middle]
    assert run("messages", HEALTHY.capture, "--command", "NO_SUCH").status == 2
    assert run("messages", HEALTHY.capture, "--since", "yesterday").status == 2


def test_ads_at_a_time_under_a_constraint():
    def names(*words):
        return run_on(HEALTHY, "ads", "--af", "Name", "Nothing", *words).out.splitlines()

    assert "slot1@ep1.pool.example undefined" in set(names("--at", "+8")) - set(names())
    constraint = 'mytype == "Machine" && PartitionableSlot && Start'
    assert names("--at", "+8", "--constraint", constraint) == ["slot1@ep1.pool.example undefined"]
    assert run("ads", HEALTHY.capture, "--constraint", "1 +").status == 2


@pytest.mark.parametrize("option", [("--af", "State"), ("--constraint", "false")])
def test_history_refuses_an_option_that_it_would_ignore(option):
    result = run("ads", recording("hibernate-overwritten.stock").capture, "--history", "slot1@ep1", *option)
    assert (result.status, result.out) == (2, "") and option[0] in result.err


def test_history_shows_how_the_offline_ad_was_lost():
    rows = run_on(recording("hibernate-overwritten.stock"), "ads", "--history", "slot1@ep1", "--json").rows()[-3:]
    assert [row["type"] for row in rows] == ["UPDATE_STARTD_AD_WITH_ACK", "UPDATE_STARTD_AD", "INVALIDATE_STARTD_ADS"]
    assert rows[1]["attributes"]["HibernationLevel"] == {"before": 5, "after": 0}
    assert rows[1]["attributes"]["Offline"] == {"before": True, "after": None}


def test_the_library_gives_what_the_command_prints():
    found = recording("partial-get.stock")
    arguments = found.capture, found.keys
    printed = run_on(found, "messages", "--json").rows()
    assert [(m.frame, m.type, m.shown()) for m in api.messages(*arguments)] == [
        (row["frame"], row["type"], row["fields"]) for row in printed
    ]
    assert [ad.to_dict() for ad in api.ads(*arguments)] == json.loads(run_on(found, "ads", "--json").out)
    report = json.loads(run_on(found, "analyze", "--json").out)
    assert [f.summary for f in api.analyze(*arguments).findings] == [f["summary"] for f in report["findings"]] != []


def test_an_empty_key_log_is_said_to_be_empty(tmp_path):
    found, empty = recording("healthy.stock"), tmp_path / "keys.log"
    empty.write_text("# no daemon made a session\n")
    assert "holds no keys" in run("analyze", found.capture, "--keys", empty).err
    assert "holds no keys" not in run("analyze", found.capture, "--keys", empty, "--keys", found.keys).err
