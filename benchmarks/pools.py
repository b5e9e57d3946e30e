"""Built loads in the shape of large pools, from the messages of a small real recording. Nothing in them repeats."""

import re
from pathlib import Path
from random import Random

from traffic import START, Tcp, framed, resume_session

from cedarscope import api
from cedarscope.protocol.commands import CLIENT
from cedarscope.wire.classad import ad_from_items

RECORDING = Path(__file__).resolve().parents[1] / "pcaps/23.9/healthy.raw/capture.pcap.gz"
INTERVAL = 300
CHURN = 0.05  # the share of slots that give way to a new one in each round
JOBS_A_SECOND = 10
JOB_COMMANDS = ("REQUEST_CLAIM", "ACTIVATE_CLAIM", "FILETRANS_", "DEACTIVATE_CLAIM", "RELEASE_CLAIM")
# These are as long as what takes their place, since each string under AES has its length before it.
ADDRESS, MACHINE, SLOT, SEQUENCE = "10.1.AAA.AAA", "nodeMMMMM", "slot1_SSSS", "9999"


def host_number(index):
    """The last two bytes of a host's address, each of three digits."""
    return (100 + index // 150) << 8 | 100 + index % 150


def _placed(data, index):
    address = b"10.1.%d.%d" % divmod(host_number(index), 256)
    return data.replace(ADDRESS.encode(), address).replace(MACHINE.encode(), b"node%05d" % index)


def _general(text):
    return text.replace("192.0.2.11", ADDRESS).replace("ep1.", f"{MACHINE}.").replace("slot1_1@", f"{SLOT}@")


def _template(message, **more):
    """A real update or invalidation, as it is under AES, with marks in the place of names and numbers."""
    ads = {}
    for field in message.fields.keys() & {"ad", "private"}:
        items = {name: _general(value) for name, value in message.ad(field).items(show_secrets=True)}
        ads[field] = ad_from_items(list((items | {"UpdateSequenceNumber": SEQUENCE, "MyCurrentTime": "0"}).items()))
    return message.layout.pack(ads | more, prefixed=True)


def key_of(index):
    return Random(index).randbytes(32)


def large_pool(pcap, hosts, slots=20, rounds=2, dying=0):
    """Each host updates its slots under AES, at the default interval. The first `dying` stop after half the rounds."""
    real = {m.type: m for m in api.messages(RECORDING) if m.ad("ad") and "slot1_1@" in m.ad("ad").string("Name")}
    first, update = _template(real["UPDATE_STARTD_AD"]), _template(real["UPDATE_STARTD_AD"], command=0)
    invalidation, chance = _template(real["INVALIDATE_STARTD_ADS"], command=13), Random(0)
    connections, sequences = {}, [dict.fromkeys(range(slots), 1000) for _ in range(hosts)]

    def send(index, template, slot):
        tcp, seal = connections[index]
        payload = _placed(template, index).replace(SLOT.encode(), b"slot1_%04d" % slot)
        tcp.send(0, framed(payload.replace(f"= {SEQUENCE}\0".encode(), b"= %d\0" % sequences[index][slot]), seal))
        sequences[index][slot] += 1

    for turn in range(rounds):
        for index in range(dying if turn >= rounds / 2 else 0, hosts):
            pcap.time = max(pcap.time, START + INTERVAL * (turn + index / hosts))
            if not turn:
                tcp = Tcp(pcap, host_number(index))
                connections[index] = tcp, resume_session(tcp, 0, key_of(index))[0]
            for slot in list(sequences[index]):
                if turn and chance.random() < CHURN:
                    send(index, invalidation, slot)
                    newer = max(sequences[index]) + 1
                    del sequences[index][slot]
                    slot, sequences[index][newer] = newer, 1000
                send(index, update if turn or slot else first, slot)


def _job_script():
    """One real job's connections, from its claim to the release, with each file cut to 100 bytes."""
    script = []
    messages = list(api.messages(RECORDING))
    commands = {message.connection.id: message.connection.command_name() for message in messages}
    for message in messages:
        connection, fields = message.connection, message.fields
        if commands[connection.id].startswith(JOB_COMMANDS):
            if message.type == "FILE_DATA":
                data = bytes(min(fields["delivered"], 100))
            else:
                data = message.layout.pack(fields | {"size": min(fields["size"], 100)} if "size" in fields else fields)
                text = _general(data.decode("latin-1")).replace("192.0.2.2", "10.0.0.1").replace("#1.0#", "#JOB.0#")
                data = re.sub(r"(ClusterId = |shadow_20_d77a_|>#\d+#|#[0-9a-f]{8})[0-9a-f]+", r"\1JOB", text)
                data = data.encode("latin-1")
            script.append((connection.id, connection.client == "192.0.2.11", message, data))
    return script


def short_jobs(pcap, jobs, hosts=1000):
    """An access point, with no encryption, that runs each job on a claim of its own."""
    script = _job_script()
    last = {number: place for place, (number, *_) in enumerate(script)}
    for job in range(jobs):
        pcap.time, index, connections = max(pcap.time, START + job / JOBS_A_SECOND), job % hosts, {}
        for place, (number, inbound, message, data) in enumerate(script):
            if number not in connections:
                port = 20000 + (job // hosts * len(last) + len(connections)) % 40000
                connections[number] = Tcp(pcap, host_number(index), port, inbound=inbound)
            if message.type != "FILE_DATA":
                data = framed(_placed(data, index).replace(b"JOB", b"%d" % (job + 1)))
            connections[number].send(int(message.side != CLIENT), data)
            if place == last[number]:
                connections[number].close()
