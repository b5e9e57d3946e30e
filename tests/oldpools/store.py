"""Keeps the built captures in pcaps/built/, in the layout of the real recordings."""

import gzip
import io
import json

from oldpools.incidents import INCIDENTS
from oldpools.pool import AP, EP
from support.pcap_writer import PcapWriter
from support.recordings import PCAPS

BUILT = PCAPS / "built"


def contents(name):
    """The recording's files, with the capture not yet compressed."""
    incident = INCIDENTS[name]
    pool = incident()
    capture = io.BytesIO()
    writer = PcapWriter(capture)
    for frame in pool.frames():
        writer.write(frame.data, frame.time)
    truth = {
        "story": "Built, not recorded: " + " ".join(incident.__doc__.split()),
        "built": True,
        "security": "raw",
        "version": pool.version,
        "hosts": {"ap": AP, "ep1": EP},
        "files": pool.files,
        "ads_at_end": [],
        "job_log": [],
    }
    return {
        "capture.pcap.gz": capture.getvalue(),
        "keys.log": b"",
        "truth.json": json.dumps(truth, indent=1).encode() + b"\n",
    }


def store(name):
    folder = BUILT / f"{name}.raw"
    folder.mkdir(parents=True, exist_ok=True)
    for file, data in contents(name).items():
        (folder / file).write_bytes(gzip.compress(data, mtime=0) if file.endswith(".gz") else data)
