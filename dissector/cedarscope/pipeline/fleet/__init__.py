"""Decodes each host's capture in another process, and judges the records of all as one. See docs/scale.md."""
