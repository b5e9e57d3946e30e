"""Built captures, in plaintext, of pools that the lab cannot provide: very large ones, and ones with odd names."""

from cedarscope.protocol import messages
from cedarscope.protocol.layout import LAYOUTS
from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.wire.classad import ad_from_items
from cedarscope.wire.literals import string_literal
from support.cedar import message
from support.packets import START, Conversation, merge

COLLECTOR = ("192.0.2.1", 9618)
MARKUP = "</style><script>document.title=1</script><img src=x onerror=alert(1)>\x1b[2J\u202e"


def framed(layout, **fields):
    return message(layout.pack(fields))


def slot_ad(name, host, sequence, padding=0, **strings):
    strings = {"Name": name, "Machine": host, "MyType": "Machine", "State": "Unclaimed", "Activity": "Idle"} | strings
    items = [(attribute, string_literal(value)) for attribute, value in strings.items()]
    items += [("UpdateSequenceNumber", str(sequence)), ("DaemonStartTime", "1699990000")]
    items += [(f"Attribute{index}", str(index * sequence if index < 5 else index)) for index in range(padding)]
    return ad_from_items(items)


def update(ad):
    return framed(LAYOUTS["UPDATE_STARTD_AD"], command=0, ad=ad)


def lost_sleeper(address, host, time=START, **strings):
    """A slot hibernates, and then its startd overwrites the Offline ad with one that has `strings`, and removes it."""
    name = f"slot1@{host}"
    asleep = slot_ad(name, host, 2, HibernationState="S5")
    updates = Conversation((address, 41000), COLLECTOR, time).connect().send(CALLER, update(slot_ad(name, host, 1)))
    sleep = Conversation((address, 41001), COLLECTOR, time + 1).connect()
    sleep.send(CALLER, framed(LAYOUTS["UPDATE_STARTD_AD_WITH_ACK"], command=60, ad=asleep))
    sleep.send(CALLEE, framed(LAYOUTS["UPDATE_STARTD_AD_WITH_ACK_REPLY"], ack=1)).close()
    updates.wait(10).send(CALLER, update(slot_ad(name, host, 3, HibernationState="NONE", **strings)))
    query = ad_from_items([("Name", string_literal(name)), ("TargetType", '"Machine"')])
    updates.send(CALLER, framed(LAYOUTS["INVALIDATE_STARTD_ADS"], command=13, ad=query)).close()
    return merge(updates.frames, sleep.frames)


def cut_input(file_name, time=START, starter="192.0.2.11"):
    """The shadow announces a file of a megabyte, sends 5,000 bytes of it, and closes."""
    talk = Conversation((starter, 42000), ("192.0.2.2", 9618), time).connect()
    go_ahead = framed(messages.GO_AHEAD, ad=ad_from_items([("Result", "2")]))
    alive = framed(messages.ALIVE_INTERVAL, seconds=300)
    talk.send(CALLER, framed(LAYOUTS["FILETRANS_UPLOAD"], command=61000, transfer_key="1#secret"))
    talk.send(CALLEE, framed(messages.TRANSFER_START, final=0, info=ad_from_items([("SandboxSize", "1000000")])))
    talk.send(CALLEE, framed(messages.TRANSFER_ITEM, item=1) + framed(messages.FILE_NAME, name=file_name) + alive)
    talk.send(CALLER, go_ahead + alive)
    talk.send(CALLEE, go_ahead + framed(messages.FILE_MODE, mode=0o644) + framed(messages.FILE_SIZE, size=1_000_000))
    return talk.send(CALLEE, bytes(5000)).close(CALLEE).frames


def large_pool(hosts, slots_each, rounds=2, padding=0):
    """Each host updates its slots every 5 minutes. After the first round, most of them are claimed."""
    captures = []
    for number in range(hosts):
        address, host = f"10.1.{number // 250}.{number % 250 + 1}", f"node{number:05}.pool.example"
        talk = Conversation((address, 40000), COLLECTOR, START + 300 * number / hosts).connect()
        for sequence in range(1, rounds + 1):
            for slot in range(1, slots_each + 1):
                busy = {"State": "Claimed", "Activity": "Busy"} if sequence > 1 and (number + slot) % 5 else {}
                talk.send(CALLER, update(slot_ad(f"slot{slot}@{host}", host, sequence, padding, **busy)))
            talk.wait(300)
        captures.append(talk.frames)
    return merge(*captures)
