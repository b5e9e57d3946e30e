"""All that the decoder knows of cedarscope's own exports. docs/export.md describes their format."""

from typing import Final

from cedarscope.protocol.connection import RAW, UNSEEN, Connection
from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import EVENTUALLY, Dialogue, expect, number
from cedarscope.protocol.layout import Fields
from cedarscope.protocol.messages import FILE_DATA
from cedarscope.protocol.sandbox import TransferredFile
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import integer_value

# An export puts this attribute in DC_AUTHENTICATE's ad: all that follows is plaintext, whatever the policy says.
EXPORT_MARK: Final = "CedarscopeExport"
FILLER_MARK: Final = "CedarscopeFiller"  # in its place where no key fitted: the framing stands, around filler
EXPORT_VERSION: Final = 1  # either mark's value: the version of the format
OMITTED: Final = -1  # in place of a chunk size: one FILE_DATA message stands for the file's data
_MASKED_CLAIM: Final = "#..."


def version_of(offer: Ad) -> int:
    """The format's version if the ad of a DC_AUTHENTICATE has either mark, and otherwise 0."""
    mark = offer.spelled(EXPORT_MARK) or offer.spelled(FILLER_MARK)
    return 0 if mark is None else integer_value(mark) or EXPORT_VERSION


def is_decrypted(offer: Ad) -> bool:
    return offer.spelled(EXPORT_MARK) is not None


def is_masked_claim(text: str) -> bool:
    return _MASKED_CLAIM in text


def secrets_were_clear(connection: Connection) -> bool:
    """Whether the original of an exported connection had no key to hide a claim id with."""
    keyless = connection.flow is not None and connection.stage != UNSEEN and not connection.cipher
    return keyless or connection.handshake == RAW


def omits_data(message: Message) -> bool:
    return message.integer("chunk") == OMITTED


def late_file_fields(delivered: int) -> Fields:
    """For the FILE_DATA of a file with no size message, which must show by itself that it is one."""
    return {"delivered": delivered, "chunk": OMITTED}


def is_late_file(message: Message) -> bool:
    return message.layout is FILE_DATA and omits_data(message) and message.fields["delivered"] >= 0


def omitted_file(sender: int, file: TransferredFile, size: int) -> Dialogue[None]:
    """Reads how much of a file came, which an export gives in place of the data."""
    file.delivered = file.missed = number((yield expect(sender, FILE_DATA, EVENTUALLY)), "delivered")
    if file.delivered < size:
        yield expect(sender, FILE_DATA, EVENTUALLY)  # it was cut here, and the close comes next
