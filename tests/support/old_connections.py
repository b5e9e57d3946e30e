"""A built capture of update connections that began before it, and key logs for it of several kinds."""

import random

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cedarscope.streams.flow import CALLER
from support.cedar import values
from support.packets import START, Conversation

INTERVAL = 300  # seconds in which each connection sends one update
DAY = 86_400


class OldConnections:
    def __init__(self, count, padding=0):
        self._random = random.Random(count)
        self.frames, self._uses = [], []
        for number in range(count):
            key, time = self._random.randbytes(32), START + INTERVAL * number / count
            host = f"10.1.{number // 250}.{number % 250 + 1}"
            talk = Conversation((host, 40000), ("192.0.2.1", 9618), time)
            self.frames += talk.send(CALLER, self._update(key, number, padding)).frames
            self._uses.append((time, key, f"tcp=192.0.2.1:9618,{host}:40000"))

    def _update(self, key, number, padding):
        """Under AES a string comes after its length."""
        texts = [f'Name = "master{number}"', f'Padding = "{"x" * padding}"', "", ""]
        plain = values(2, 2, *(item for text in texts for item in (len(text) + 1, text)))
        header = b"\x01" + (len(plain) + 16).to_bytes(4)
        return header + AESGCM(key).encrypt(self._random.randbytes(16), plain, header)

    def key_log(self, keys, *, earlier=False, shuffled=False, hints=False, lag=0.0):
        """Text with that many keys in all, of which the others are spread over the log's time.

        An `earlier` log began a day before the capture. It met the connections' keys in their first round of updates,
        or, if `shuffled`, at any time. `lag` is how many seconds the daemon may be behind with a packet.
        """
        rng = self._random
        began = START - DAY if earlier else START
        span = START + INTERVAL - began
        lines = [(began + rng.random() * span, rng.randbytes(32), "") for _ in range(keys - len(self._uses))]
        for time, key, hint in self._uses:
            logged = began + (rng.random() * DAY if shuffled else time - START + rng.random() * lag)
            lines += [(logged, key, "")] + [(logged + 3, key, hint)] * hints
        return "".join(f"AES {key.hex()} {hint} time={time:.6f}\n" for time, key, hint in sorted(lines))
