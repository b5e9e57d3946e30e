"""The Wireshark dissector: tables exported from the protocol's declarations, around the Lua in runtime/."""
