"""Transfers and requests built from the wire format, between an access point and an execute host."""

import json

from support.cedar import message
from support.packets import START, Conversation, datagram, merge

STARTER, SHADOW = 0, 1
AP, EP, DESK = "192.0.2.2", "192.0.2.11", "192.0.2.50"
CLAIM = f"<{EP}:9618>#1699990000#3#5d41a0c9e27b38f6140c9be7a2d35f8860e1b74c"
JOB = {"ClusterId": 1, "ProcId": 0, "Owner": '"alice"', "TransferKey": '"1#key"'}
GO, ACK = message({"Result": 2}), message({"Result": 0})


def ad(**attributes):
    return {name: json.dumps(value) for name, value in attributes.items()}


def talk(client, server, *turns, at=0.0, port=40000):
    conversation = Conversation((client, port), (server, 9618), START + at).connect()
    for side, data in turns:
        conversation.send(side, data)
    return conversation


def until(seconds, *conversations):
    """The frames, with unrelated ones that let time pass."""
    ticks = [datagram(b"", START + second, dst=("192.0.2.1", 123)) for second in range(-5, seconds)]
    return merge(ticks, *(getattr(each, "frames", each) for each in conversations))


def control():
    """A job's control connection, on which the shadow is side 0 and the starter side 1."""
    return talk(AP, EP, (0, message(444, CLAIM, 1, JOB)), (1, message(1)))


def begun(size, output=False, queued=0.0, final=None):
    """A transfer of one file, as far as its size."""
    sender, final = STARTER if output else SHADOW, output if final is None else final
    turns = [(STARTER, message(61000 + output, "1#key")), (sender, message(int(final), {"SandboxSize": size}))]
    turns += [(sender, message(1) + message("data") + message(300)), (1 - sender, GO + message(300))]
    conversation = talk(EP, AP, *turns, at=1.0, port=41000).wait(queued)
    return conversation.send(sender, GO + message(0o644) + message(size))


def ended(conversation, sender=SHADOW, senders_ack=ACK, receivers_ack=ACK):
    return conversation.send(sender, message(0) + senders_ack).send(1 - sender, receivers_ack).close()


def queued(seconds):
    return ended(begun(1, queued=seconds).send(SHADOW, b"x"))


def submission(*answer):
    """A client asks for a new cluster."""
    return talk(DESK, AP, (0, message(1112, 10002)), (1, message(*answer))).close()
