-- Lua 5.2, the oldest that the dissector runs on, and the parts of Wireshark's API that it uses.
std = "lua52"
read_globals = {
  "ByteArray", "Dissector", "DissectorTable", "Pref", "Proto", "ProtoExpert", "ProtoField", "Struct", "TreeItem",
  "Tvb", "UInt64", "base", "expert", "gui_enabled", "register_postdissector", "set_plugin_info",
}
include_files = { "benchmarks/*.lua", "dissector/**/*.lua", "lua/*.lua" }
max_line_length = 120
files["lua/cedar.lua"] = { max_line_length = false } -- the exported tables have one declaration to a line
