"""Writes a capture's messages, decrypted and masked, as a new capture. docs/export.md describes the format.

An `ExportTap` watches the decoder and makes records. For a file they wait in a `Spool` until the findings are known,
`narrow` chooses what to keep, and `write` rebuilds the packets. An `ExportStream` writes them as they come.
"""
