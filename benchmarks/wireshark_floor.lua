-- What Wireshark charges any Lua dissector for text items. The argument says how many to add to the average frame.

local per_frame = tonumber((...))
local add = TreeItem.add

local proto, field = Proto("floor", "Floor"), ProtoField.string("floor.attr", "Attribute")
proto.fields = { field }

local due = 0

function proto.dissector(_, _, tree)
  due = due + per_frame
  for _ = 1, due do add(tree, field, "SomeAttribute = 1234567890") end
  due = due % 1
end

if _VERSION == "Lua 5.4" then collectgarbage("generational") end
register_postdissector(proto)
