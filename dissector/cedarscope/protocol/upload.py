"""A sandbox's stream of files, where it can be read. The dialect, from 6.6 to today's, is inferred from the bytes."""

from typing import Final

from cedarscope.protocol import dialect, messages, plugins
from cedarscope.protocol.commands import SERVER, DialogueKind
from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import (
    EVENTUALLY,
    PROMPTLY,
    Closed,
    Dialogue,
    Expectation,
    OutOfStep,
    allow,
    either_or_unknown,
    expect,
    number,
    required_ad,
)
from cedarscope.protocol.filedata import receive_file
from cedarscope.protocol.layout import FirstOf, Layout, Shape
from cedarscope.protocol.link import Link
from cedarscope.protocol.messages import FILE_SIZE, TRANSFER_ACK, TRANSFER_ITEM
from cedarscope.protocol.sandbox import COMPLETE, FAILED, Transfer, TransferredFile
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import mask_text

FINISHED: Final = 0
FILE_ITEMS: Final = (1, 2, 3)  # plain, encrypted and unencrypted
CREDENTIAL: Final = 4
URL: Final = 5
DIRECTORY: Final = 6
OTHER: Final = 999
ITEMS: Final = (FINISHED, 1, 2, 3, CREDENTIAL, URL, DIRECTORY, OTHER)
_UPLOAD_URL: Final = 7
ANSWERED_SUBCOMMANDS: Final = (8, 9)

KEEP_WAITING: Final = 0
ALWAYS: Final = 2
EMPTY_MARKER: Final = 666
MAX_MODE: Final = 0o777
_UNKNOWN_KEY: Final = "the transfer key is not known to the shadow"
# A server answers an unknown key with 0, and closes after 5 s. Not a pair: mypyc takes a Final one of floats as unset.
_MIN_KEY_PENALTY: Final = 4.5
_MAX_KEY_PENALTY: Final = 7.0


class _GaveUp(Exception):
    """A side refused or abandoned the transfer, and said why."""


class Upload:
    def __init__(self, link: Link, transfer: Transfer) -> None:
        self._link = link
        self._transfer = transfer
        self._sender = transfer.sender
        self._receiver = transfer.receiver
        self._always = [False, False]  # by side: it has given its go-ahead for good
        self._once = [False, False]  # by side: it has given one for a single item
        self._has_modes: bool | None = None  # in a dialect from before 6.9.5; None until a file shows it
        self._read_ahead: Message | None = None

    def run(self, start: Message) -> Dialogue[None]:
        transfer = self._transfer
        transfer.final = bool(start.integer("final"))
        if start.ad("info") is not None:
            transfer.has_acks = True
        yield from self._follow(None, start)

    def resume(self, item: int, after_item: Message | None) -> Dialogue[None]:
        """Picks the stream up at an item's number. The message after that may have been read already."""
        self._always, self._read_ahead = [True, True], after_item
        yield from self._follow(item, None)

    def _follow(self, item: int | None, start: Message | None) -> Dialogue[None]:
        try:
            yield from self._items(item)
            yield from self._acks()
            return
        except _GaveUp:
            return
        except Closed:
            pass  # handled below: compiled, a generator loses its exception if it pauses within the handler
        transfer = self._transfer
        if (transfer.outcome != FAILED or transfer.delegation_failed) and self._link.has_unread(self._receiver):
            yield from self._last_words()
        elif start is not None and self._was_turned_away(start):
            self._note_unknown_key()
        raise Closed

    def _from_sender(self, shape: Shape) -> Expectation:
        return expect(self._sender, shape, EVENTUALLY)

    def _hear(self, side: int, layout: Layout, owed: int = PROMPTLY) -> Dialogue[Message]:
        """A side's next message. In its place a receiver may give up, with an early ack or the answer to a bad key."""
        if side == self._sender:
            return (yield expect(side, layout, owed))
        message = yield expect(side, FirstOf(layout, TRANSFER_ACK, messages.DONE), owed)
        if message.layout is layout:
            return message
        self.note_giving_up(message)
        raise _GaveUp if self._transfer.outcome == FAILED else OutOfStep

    def _items(self, item: int | None) -> Dialogue[None]:
        while item != FINISHED:
            try:
                if item is not None:
                    yield from self._item(item)
                item = number((yield self._from_sender(TRANSFER_ITEM)), "item")
                if item not in ITEMS:
                    raise OutOfStep
                continue
            except OutOfStep:
                pass  # as above, the search must not pause within the handler
            item = yield from self._find_next_item()

    def _item(self, item: int) -> Dialogue[None]:
        named, self._read_ahead = self._read_ahead, None
        if named is None:
            named = yield self._from_sender(messages.FILE_NAME)
        if named.sealed:
            raise OutOfStep
        file = TransferredFile(None) if item == OTHER else self._transfer.add_file(named.string("name"))
        if "mode_or_size" in named.fields:
            yield from self._old_file(file, named)
            return
        if item == CREDENTIAL and not self._transfer.has_acks and not (yield from self._asks_for_go_ahead()):
            yield from self._credential(file)
            return
        self._transfer.has_acks = True
        yield from self._go_ahead(self._receiver)
        yield from self._go_ahead(self._sender)
        if item in FILE_ITEMS:
            yield self._from_sender(messages.FILE_MODE)
            sized = yield self._from_sender(FILE_SIZE)
            if (self._transfer.has_holes or self._transfer.joined_late) and self._link.has_unread(self._receiver):
                raise OutOfStep  # a go-ahead was still due after all, so those were an interval and the mode
            yield from receive_file(self._link, self._transfer, file, sized, "size")
            return
        if item == DIRECTORY:
            file.kind = "directory"
            yield self._from_sender(messages.FILE_MODE)
        elif item == URL:
            file.kind, file.url = "url", mask_text((yield self._from_sender(messages.FILE_URL)).string("url"))
        elif item == CREDENTIAL:
            yield from self._credential(file)
            return
        else:
            request = required_ad((yield self._from_sender(messages.TRANSFER_OTHER)))
            if request.integer("SubCommand") in ANSWERED_SUBCOMMANDS:
                yield expect(self._receiver, messages.TRANSFER_OTHER, EVENTUALLY)
            elif request.integer("SubCommand") == _UPLOAD_URL:
                self._transfer.add_url_result(plugins.upload_result(request))
        file.complete = True

    def _asks_for_go_ahead(self) -> Dialogue[bool]:
        """A credential's name ends its message in every dialect. Before 6.9.5 the sender's next is its certificate."""
        return self._has_modes is None and (yield from dialect.number_is_next(self._sender))

    def _credential(self, file: TransferredFile) -> Dialogue[None]:
        file.kind = "credential"
        request = yield from self._hear(self._receiver, messages.DELEGATION)
        if request.fields.get("certificate") == b"":
            self._transfer.fail_delegation(self._receiver)
        chain = yield expect(self._sender, messages.DELEGATION)
        if chain.fields.get("certificate") == b"":
            self._transfer.fail_delegation(self._sender)
        file.complete = not self._transfer.delegation_failed

    def _old_file(self, file: TransferredFile, named: Message) -> Dialogue[None]:
        """Before 6.9.5 the number after the name is a mode if a size message follows it, and otherwise the size."""
        value = number(named, "mode_or_size")
        if self._has_modes is None and 0 < value <= MAX_MODE and "chunk" not in named.fields:
            self._has_modes = yield from dialect.is_mode(self._sender, value)
        elif self._has_modes is None and not value:
            # Either Windows' mode 0 and a size, or an empty file and its marker.
            sized = yield self._from_sender(FILE_SIZE)
            is_empty = sized.integer("size") == EMPTY_MARKER and (yield from dialect.item_is_next(self._sender))
            self._has_modes = not is_empty
            if self._has_modes:
                yield from receive_file(self._link, self._transfer, file, sized, "size")
            else:
                yield from receive_file(self._link, self._transfer, file, named, "mode_or_size", marked=False)
            return
        if self._has_modes:
            yield from receive_file(self._link, self._transfer, file, (yield self._from_sender(FILE_SIZE)), "size")
        else:
            self._has_modes = False
            yield from receive_file(self._link, self._transfer, file, named, "mode_or_size")

    def _go_ahead(self, side: int) -> Dialogue[None]:
        if self._always[side]:
            return
        transfer = self._transfer
        asked = yield from self._hear(1 - side, messages.ALIVE_INTERVAL)
        transfer.waiting_for_go_ahead = True
        result = KEEP_WAITING
        while result == KEEP_WAITING:
            answer = yield from self._hear(side, messages.GO_AHEAD, EVENTUALLY)
            ad = required_ad(answer)
            result = ad.integer("Result") or KEEP_WAITING
            # A receiver's out-of-turn ack looks like a go-ahead, but for its hold code.
            if result < 0 or ad.integer("HoldReasonCode") is not None:
                transfer.out_of_turn = result > 0
                self._note_failure(side, ad)
                raise _GaveUp
        transfer.waiting_for_go_ahead = False
        transfer.waited += answer.time - asked.time
        self._always[side], self._once[side] = result == ALWAYS, result != ALWAYS

    def _acks(self) -> Dialogue[None]:
        transfer, finished = self._transfer, self._link.time
        if self._read_ahead is not None:
            ack, transfer.has_acks = self._read_ahead, True
        elif transfer.has_acks:
            ack = yield self._from_sender(TRANSFER_ACK)
        else:
            transfer.outcome = COMPLETE  # unless a late dialect goes on to acknowledge
            ack = yield allow(self._sender, TRANSFER_ACK)
            transfer.has_acks = True
        self._note_ack(ack)
        ack = yield from self._hear(self._receiver, TRANSFER_ACK, EVENTUALLY)
        self._note_ack(ack)
        transfer.out_of_turn = transfer.failed_side == self._receiver and ack.time < finished
        if transfer.outcome != FAILED:
            transfer.outcome = COMPLETE

    def _last_words(self) -> Dialogue[None]:
        """A receiver that hits an error acks at once and closes."""
        shape = FirstOf(TRANSFER_ACK, messages.DONE)
        self.note_giving_up((yield allow(self._receiver, shape)))
        if self._transfer.delegation_failed and self._link.has_unread(self._receiver):
            yield allow(self._receiver, shape)  # a schedd also sends the result of the whole command

    def _was_turned_away(self, start: Message) -> bool:
        """A sender's answer to an unknown key has the bytes of an old opening message. Only the pause gives it away."""
        paused = _MIN_KEY_PENALTY <= self._link.time - start.time <= _MAX_KEY_PENALTY
        return paused and start.connection.closed_by() != NOBODY and self._refuses_key(start)

    def _refuses_key(self, message: Message) -> bool:
        """Whether all that the server has said since the transfer key is this message, a lone 0."""
        connection = message.connection
        is_only = (
            message.side == SERVER
            and connection.server_messages == 1
            and connection.dialogue() == DialogueKind.TRANSFER
        )
        return is_only and list(message.fields.values()) == [0]

    def _note_unknown_key(self) -> None:
        transfer = self._transfer
        transfer.outcome, transfer.failed_side, transfer.reason = FAILED, SERVER, _UNKNOWN_KEY

    def note_giving_up(self, message: Message) -> None:
        """For a message that the receiver sent out of turn."""
        ad = message.ad("ad")
        if self._refuses_key(message):
            self._note_unknown_key()
        elif ad is not None and ad.integer("HoldReasonCode") is not None:
            self._transfer.out_of_turn = not self._transfer.delegation_failed
            self._note_failure(self._receiver, ad)

    def _note_ack(self, ack: Message) -> None:
        ad = required_ad(ack)
        if ad.integer("Result"):
            self._note_failure(ack.side, ad)

    def _note_failure(self, side: int, ad: Ad) -> None:
        transfer, reason = self._transfer, ad.string("HoldReason")
        if transfer.failed_side == NOBODY:
            transfer.outcome, transfer.failed_side, transfer.reason = FAILED, side, mask_text(reason)
            known = {result.url for result in transfer.url_results}
            for result in plugins.failures_in(reason):
                if result.url not in known:
                    transfer.add_url_result(result)
        elif not transfer.delegation_failed or transfer.hold_code is not None:
            return  # the receiver's ack only repeats a sender's failure
        elif side == transfer.failed_side:
            transfer.reason += f" ({mask_text(reason)})"
        transfer.hold_code, transfer.hold_subcode = ad.integer("HoldReasonCode"), ad.integer("HoldReasonSubCode")
        transfer.try_again = (ad.integer("Result") or 0) > 0 or bool(ad.boolean("TryAgain"))

    def _find_next_item(self) -> Dialogue[int]:
        """After a hole in the capture, reads on to the next item's number."""
        transfer = self._transfer
        transfer.has_holes, transfer.waiting_for_go_ahead = True, False
        self._always = [not once for once in self._once]
        self._has_modes = None  # it may have been guessed across this very hole
        file, base = transfer.current, transfer.progress[-1][1]
        counted = 0 if file is None else (file.delivered or 0)
        try:
            while True:
                message = yield either_or_unknown(self._sender, FirstOf(TRANSFER_ITEM, TRANSFER_ACK), TRANSFER_ACK)
                ad, item = message.ad("ad"), message.integer("item")
                if ad is not None and ad.integer("HoldReasonCode") is not None:
                    self._note_failure(message.side, ad)
                if item is not None and item in ITEMS:
                    transfer.current = None
                    return item
        finally:
            if file is not None and file.announced is not None:
                # Packet headers went by uncounted, so this is a little more than was delivered.
                unread = transfer.progress[-1][1] - base
                file.delivered = min(file.announced, counted + unread)
                file.missed += file.delivered - counted
                file.complete = file.delivered == file.announced
