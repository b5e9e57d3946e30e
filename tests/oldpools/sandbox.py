"""The stream of one sandbox transfer, in the dialect of the pool's version. Each step returns the sandbox."""

from cedarscope import layers as cedar

WAIT, ONCE, ALWAYS = 0, 1, 2


class Sandbox:
    def __init__(self, wire, direction, sender, once):
        self.wire = wire
        self.pool = wire.pool
        self.direction = direction
        self.sender = sender
        self.receiver = 1 - sender
        self._once = once  # the sides that give their go-ahead for one item at a time
        self._due = {self.sender, self.receiver} if self.pool.since("6.9.5") else set()

    def send(self, *messages):
        self.wire.say(self.sender, *messages)
        return self

    def answer(self, *messages):
        self.wire.say(self.receiver, *messages)
        return self

    def start(self, final):
        info = self.pool.ad(SandboxSize=0) if self.pool.since("8.1") else None
        return self.send(cedar.TRANSFER_START(final=int(final), info=info))

    def name(self, name, item=1, number=None):
        return self.send(cedar.TRANSFER_ITEM(item=item), cedar.FILE_NAME(name_=name, mode_or_size=number))

    def ask(self, side):
        """Asks `side` for its go-ahead."""
        self.wire.say(1 - side, cedar.ALIVE_INTERVAL(seconds=300))
        return self

    def go_ahead(self, side, result, **attributes):
        self.wire.say(side, cedar.GO_AHEAD(ad=self.pool.ad(Result=result, **attributes)))
        if result == ALWAYS:
            self._due.discard(side)
        return self

    def item(self, name, item):
        """An item up to its body."""
        self.name(name, item)
        for side in (self.receiver, self.sender):
            if side in self._due:
                self.ask(side).go_ahead(side, ONCE if side in self._once else ALWAYS)
        return self

    def announce(self, name, size, mode=None, item=1):
        """A file up to its data."""
        mode = (0 if self.pool.windows else 0o644) if mode is None else mode
        if not self.pool.since("6.7.7"):
            return self.name(name, item, size)
        if self.pool.since("6.9.5"):
            self.item(name, item).send(cedar.FILE_MODE(mode=mode))
        else:
            self.name(name, item, mode)
        return self.send(cedar.FILE_SIZE(size=size))

    def data(self, data):
        self.wire.tcp("send", self.sender, data)
        return self

    def gap(self, size):
        """Data that was sent, and is left out of the capture."""
        self.wire.tcp("skip", self.sender, size)
        return self

    def file(self, name, data, mode=None, item=1):
        self.announce(name, len(data), mode, item)
        self.pool.note_file(name, self.direction, data)
        return self.data(data) if data else self.send(cedar.FILE_EMPTY(marker=666))

    def ack(self, side, result=0, code=0, subcode=0, reason=""):
        failure = {"HoldReasonCode": code, "HoldReasonSubCode": subcode, "HoldReason": reason} if result else {}
        self.wire.say(side, cedar.TRANSFER_ACK(ad=self.pool.ad(Result=result, **failure)))
        return self

    def finished(self):
        return self.send(cedar.TRANSFER_ITEM(item=0))

    def close(self, first):
        self.wire.tcp("close", first)
        return self

    def complete(self):
        self.finished()
        if self.pool.since("6.7.20"):
            self.ack(self.sender).ack(self.receiver)
        return self.close(self.sender)
