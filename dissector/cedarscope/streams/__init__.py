"""Packets to ordered bytes with explicit gaps, datagrams and connection facts. Knows nothing of CEDAR."""
