"""Rebuilds incidents of HTCondor 6.6 to 7.8, of which no capture exists.

`cd tests && python -m oldpools` writes them to pcaps/built/.
"""
