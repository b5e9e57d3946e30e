"""Writes a capture's messages, decrypted and masked, as a new capture. docs/export.md describes the format.

A `Recorder` watches the analysis and fills a `Spool`. Once the findings are known, `narrow` chooses what to keep and
`write` rebuilds the packets.
"""
