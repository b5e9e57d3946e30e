"""What URL plug-ins report within a transfer."""

import re
from typing import Final

from cedarscope.protocol.sandbox import UrlResult
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import mask_text

# A failed ack quotes each plug-in's error in this form. The lengths keep the search linear.
_QUOTED_ERROR: Final = re.compile(r"\|Error: ([^|]{0,2000}?) \( URL file = ([^|]{0,2000}?) \)\|")
_HTTP_STATUS: Final = re.compile(r"(?:returned error|status(?: code)?|HTTP(?:/[\d.]+)?):? ([45]\d\d)\b", re.IGNORECASE)


def upload_result(ad: Ad) -> UrlResult:
    """From the item in which a sender reports an upload that its plug-in made."""
    return _result(ad.string("OutputDestination"), not ad.integer("Result"), ad.string("ErrorString"))


def failures_in(reason: str) -> list[UrlResult]:
    return [_result(match[2], False, match[1]) for match in _QUOTED_ERROR.finditer(reason)]


def _result(url: str, succeeded: bool, error: str) -> UrlResult:
    quoted = _QUOTED_ERROR.search(error)
    status = _HTTP_STATUS.search(error)
    text = mask_text(error if quoted is None else quoted[1]).strip()
    return UrlResult(mask_text(url), succeeded, text, None if status is None else int(status[1]))
