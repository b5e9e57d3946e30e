-- Only what every Lua from 5.1 to 5.4 has, and the parts of Wireshark's API that are used.
std = "min"
read_globals = {
  "ByteArray", "Dissector", "DissectorTable", "Pref", "Proto", "ProtoExpert", "ProtoField", "UInt64", "base",
  "expert", "register_postdissector", "set_plugin_info",
}
include_files = { "dissector/**/*.lua", "lua/*.lua" }
max_line_length = 120
files["lua/cedar.lua"] = { max_line_length = false } -- the exported tables have one declaration to a line
