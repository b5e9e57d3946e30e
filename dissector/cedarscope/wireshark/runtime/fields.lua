-- The protocol, with its filter fields and expert items.

local declared = require("declared")

local proto = Proto("cedar", "HTCondor CEDAR")

local function names_of(numbered)
  local names = {}
  for number, entry in pairs(numbered) do names[number] = entry.name end
  return names
end

local fields = {
  type = ProtoField.string("cedar.type", "Message"),
  info = ProtoField.string("cedar.info", "Summary"),
  command = ProtoField.int32("cedar.command", "Command", base.DEC, names_of(declared.commands)),
  call = ProtoField.string("cedar.call", "Call"),
  sid = ProtoField.string("cedar.sid", "Session"),
  sender = ProtoField.string("cedar.sender", "Sent by"),
  last = ProtoField.bool("cedar.last", "Ends the message"),
  length = ProtoField.uint32("cedar.length", "Length"),
  mac = ProtoField.bytes("cedar.mac", "MAC"),
  packets = ProtoField.uint32("cedar.packets", "Packets"),
  first_frame = ProtoField.framenum("cedar.first_frame", "Begun in frame"),
  sealed = ProtoField.none("cedar.sealed", "Sealed"),
  fragment = ProtoField.uint16("cedar.fragment", "Fragment"),
  datagram = ProtoField.uint16("cedar.datagram", "UDP message"),
  envelope = ProtoField.none("cedar.envelope", "Security header"),
  greeting = ProtoField.none("cedar.greeting", "DC_AUTHENTICATE"),
  ad = ProtoField.none("cedar.ad", "ClassAd"),
  ad_name = ProtoField.string("cedar.ad.name", "Name"),
  ad_type = ProtoField.string("cedar.ad.type", "Type"),
  ad_attr = ProtoField.string("cedar.ad.attr", "Attribute"),
  file_name = ProtoField.string("cedar.file.name", "File"),
  file_size = ProtoField.uint64("cedar.file.size", "File size"),
}

-- One field for each name in the layouts.
local values = {}
for name, kind in pairs(declared.value_types) do
  values[name] = { field = ProtoField[kind]("cedar.value." .. name, name), is_text = kind == "string" }
end

local SEVERITIES = { error = expert.severity.ERROR, warning = expert.severity.WARN, note = expert.severity.NOTE }
local experts = {
  undecoded = ProtoExpert.new(
    "cedar.undecoded", "The message is incomplete or fits no known layout", expert.group.UNDECODED, SEVERITIES.note
  ),
  ["cut-short"] = ProtoExpert.new(
    "cedar.cut_short", "The conversation ended while a message was due", expert.group.SEQUENCE, SEVERITIES.note
  ),
}
for name, finding in pairs(declared.findings) do
  local filter = "cedar.finding." .. name:gsub("-", "_")
  experts[name] = ProtoExpert.new(filter, finding.rule, expert.group.SEQUENCE, SEVERITIES[finding.severity])
end

local function listed(items)
  local list = {}
  for _, item in pairs(items) do list[#list + 1] = item end
  return list
end

local all = listed(fields)
for _, value in pairs(values) do all[#all + 1] = value.field end
proto.fields, proto.experts = all, listed(experts)

return { proto = proto, fields = fields, values = values, experts = experts }
