"""Bytes to messages: framing, UDP fragments, ciphers, keys, primitives and ClassAds. Knows no commands."""
