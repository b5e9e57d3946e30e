"""Damages a real recording packet by packet, with its ciphers in place."""

from functools import cache

from fuzz.mutation import mutate_list
from support.packets import read


@cache
def frames_in(recording):
    return read(recording.capture)


def lose(frames, random):
    """Changes no byte: packets are dropped, repeated, moved, cut short or mistimed."""
    for _ in range(random.choice((1, 3, 10, 30))):
        if frames and random.random() < 0.3:
            at = random.randrange(len(frames))
            frame, size = frames[at], random.randrange(40, 300)
            cut = frame._replace(data=frame.data[:size], cut=max(frame.cut, frame.length - size))
            mistimed = frame._replace(time=frame.time + random.choice((-1000, -2, 2, 200)))
            frames = [*frames[:at], random.choice((cut, cut, mistimed)), *frames[at + 1 :]]
        elif len(edited := mutate_list(frames, random, frames)) > len(frames) * 0.7:
            frames = edited
    return frames


def corrupt(frames, random, start=0):
    """Changes single bytes from `start` on, as `editcap -E` does."""
    frames = list(frames)
    for _ in range(random.choice((3, 20, 100))):
        at = random.randrange(len(frames))
        data = bytearray(frames[at].data)
        if len(data) > start:
            data[random.randrange(start, len(data))] ^= random.randrange(1, 256)
            frames[at] = frames[at]._replace(data=bytes(data))
    return frames
