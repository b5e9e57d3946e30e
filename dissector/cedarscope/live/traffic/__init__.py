"""Tells HTCondor's packets from those of the host's other programs, for `capture`."""
