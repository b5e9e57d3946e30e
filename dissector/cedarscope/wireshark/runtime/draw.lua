-- Draws what the first pass recorded for a frame: the columns, a tree for each message, and the findings.

local contents = require("contents")
local declared = require("declared")
local items = require("items")
local registry = require("fields")
local text = require("text")
local udp = require("udp")

local draw = {}

local F, L, proto = registry.fields, declared.layouts, registry.proto
local infer, is_wanted, place = items.infer, items.is_wanted, items.place
local add, append_text, range_of = TreeItem.add, TreeItem.append_text, Tvb.range
local MAX_IN_COLUMN = 12
local MAX_COMMAND = 2147483647

local dissector -- looked up once; `is_wanted` takes a protocol in the form of its dissector

local function joined_info(records)
  local parts = {}
  for index = 1, math.min(#records, MAX_IN_COLUMN) do parts[index] = records[index].info end
  if #records > #parts then parts[#parts + 1] = "and " .. #records - #parts .. " more" end
  return table.concat(parts, " | ")
end

local function is_command(number)
  return number and number >= 0 and number <= MAX_COMMAND
end

-- What the connection says of a message.
local function draw_context(item, record)
  local number, command = record.number, record.command
  if is_command(command) and (not number or (number == declared.DC_AUTHENTICATE and command ~= number)) then
    infer(item, F.command, command)
  end
  infer(item, F.sid, record.session, text.safe)
  infer(item, F.sender, declared.SIDES[record.side])
  local file = record.file
  if file then
    infer(item, F.file_name, file.name, text.safe)
    infer(item, F.file_size, record.announces and file.size, UInt64)
  end
end

local function draw_packet_header(item, tvb, record)
  local offset, mac_size = record.offset, record.header_size - declared.HEADER
  place(item, F.last, tvb, offset, 1)
  place(item, F.length, tvb, offset + 1, 4)
  if mac_size > 0 then place(item, F.mac, tvb, offset + declared.HEADER, mac_size) end
end

local function draw_fragment_header(item, tvb)
  place(item, F.last, tvb, 8, 1)
  place(item, F.fragment, tvb, 9, 2)
  place(item, F.length, tvb, 11, 2)
  place(item, F.datagram, tvb, 23, 2)
end

local function draw_datagram_header(item, tvb, record)
  if record.envelope > 0 then place(item, F.envelope, tvb, 0, record.envelope) end
  if record.greeting then
    local greeting = place(item, F.greeting, tvb, record.envelope, record.greeting) or item
    contents.draw(greeting, tvb, record.envelope, tvb:raw(record.envelope, record.greeting), udp.GREETING, false)
  end
end

-- A message from several packets or segments gets a tab of its own in the bytes pane.
local function draw_body(item, tvb, record)
  local offset = record.header_size or 0
  if record.data then
    tvb = ByteArray.new(record.data, true):tvb("Reassembled CEDAR")
  else
    offset = offset + record.offset
  end
  if is_command(record.number) then place(item, F.command, tvb, offset, 8, record.number) end
  if record.envelope then draw_datagram_header(item, tvb, record) end
  if not record.shape then return true end
  local data = offset == 0 and record.data or record.size > 0 and tvb:raw(offset, record.size) or ""
  return contents.draw(item, tvb, offset, data, record.shape, record.keyed)
end

local function draw_message(item, tvb, record)
  local layout = record.layout
  infer(item, F.type, layout.name)
  if record.packets then
    infer(item, F.packets, record.packets)
    infer(item, F.first_frame, record.first_frame)
  elseif record.header_size and not record.envelope then
    draw_packet_header(item, tvb, record)
  end
  if (record.shape or record.envelope) and contents.are_wanted(item, layout, record.keyed) then
    if not draw_body(item, tvb, record) and layout ~= L.UNKNOWN then item:append_text(" [the rest fits no layout]") end
  elseif is_command(record.number) and is_wanted(item, F.command) then
    item:add(F.command, record.number)
  end
  if record.sealed and not record.shape and is_wanted(item, F.sealed) then
    local sealed = record.offset and place(item, F.sealed, tvb, record.offset, record.extent) or item:add(F.sealed)
    sealed:append_text(": " .. text.bytes(record.size))
  end
end

local function draw_record(tree, tvb, record, payload)
  local range = record.offset and range_of(tvb, record.offset, record.extent) or payload and range_of(payload)
    or range_of(tvb, 0, 0)
  local item = append_text(add(tree, proto, range), ", " .. record.info)
  if is_wanted(item, F.info) then item:add(F.info, record.info):set_hidden() end
  if record.is_fragment then draw_fragment_header(item, tvb) end
  draw_context(item, record)
  if record.layout then draw_message(item, tvb, record) end
  return item
end

function draw.columns(pinfo, records)
  local columns, findings = pinfo.cols, records.findings
  if records[1] then
    columns.protocol, columns.info = "CEDAR", records[2] and joined_info(records) or records[1].info
  end
  for index = 1, findings and #findings or 0 do
    columns.info:append(" [" .. findings[index].name .. "]")
  end
end

-- The records' offsets are in `tvb`. `payload` is the part of it that Wireshark handed over, if any.
function draw.tree(tvb, tree, records, payload)
  dissector = dissector or Dissector.get("cedar")
  local is_drawn, item = is_wanted(tree, dissector), nil
  for index = 1, #records do
    local record = records[index]
    if is_drawn then item = draw_record(tree, tvb, record, payload) end
    if record.layout == L.UNKNOWN then (item or tree):add_proto_expert_info(registry.experts.undecoded) end
  end
  if not records.findings then return end
  item = item or tree:add(proto, tvb(0, 0))
  for _, finding in ipairs(records.findings) do
    item:add_proto_expert_info(registry.experts[finding.name], finding.name .. ": " .. finding.detail)
  end
end

return draw
