-- Hooks the dissector into Wireshark.
--
-- The port, the heuristics and Decode As claim a payload, but following TCP takes the whole frame (see tcp.lua). A
-- postdissector has that, and also sees the segments with no payload: SYN, ACK, FIN and RST.
--
-- From 4.2, though, the fields _ws.col.* are fixed before a postdissector runs. If the first pass may need them,
-- Ethernet, the one link layer that can, lends its frame on the way in, and a claimed payload is followed at once.
-- That costs a third call for each frame, so it is set up only when the first frame shows the need.

local boundary = require("boundary")
local capture = require("capture")
local draw = require("draw")
local heap = require("heap")
local tcp = require("tcp")
local udp = require("udp")
local proto = require("fields").proto

local offset_of = Tvb.offset

local DEFAULT_PORT = 9618
local PORT_TYPE_UDP = 3
local MIN_SEGMENT, MAX_HEAD = 13, 2048

local follower = Proto("cedar_stream", "HTCondor CEDAR streams")

local has_columns -- nil until the first frame is over
local is_borrowing = false
-- Of the frame being dissected.
local tvbs = { lent = false, payload = false } -- not upvalues, for the collector's sake (see heap.lua)
local is_datagram
local records -- nil until it has been followed

local function borrow_frame(tvb)
  if offset_of(tvb) == 0 then tvbs.lent = tvb end
  return false
end

-- tshark's first pass builds columns for every frame or for none, and likewise the tree. Only their text says which.
local function adapt(pinfo, tree)
  local are_built = tostring(pinfo.cols.protocol) ~= "(protocol)"
  has_columns = are_built or gui_enabled()
  if are_built and not is_borrowing and not tostring(tree):find("has subtree=false") then
    follower:register_heuristic("eth", borrow_frame)
    is_borrowing = true
  end
end

local function follow(frame, pinfo)
  local number = pinfo.number
  records = false -- even if an error comes first
  if pinfo.visited then
    records = capture.records_of(number) or false
    return records and draw.columns(pinfo, records)
  end
  capture.begin_frame(number, pinfo)
  if is_datagram then udp.follow(frame:raw(), pinfo) else tcp.follow(frame, pinfo, tvbs.payload) end
  records = capture.end_frame(number) or false
  return records and has_columns ~= false and draw.columns(pinfo, records)
end

local function preview(tvb, pinfo)
  capture.begin_frame(pinfo.number, pinfo)
  tcp.preview(tvb:raw(), pinfo)
  draw.columns(pinfo, capture.end_frame(pinfo.number))
  capture.reset()
end

local function claim_segment(tvb, pinfo)
  tvbs.payload = tvb
  if records ~= nil then return end
  if tvbs.lent or pinfo.visited then
    follow(tvbs.lent, pinfo)
  elseif has_columns == nil and tvb:len() > 0 then
    preview(tvb, pinfo)
  end
end

local function claim_datagram(tvb, pinfo)
  if tvbs.payload or pinfo.in_error_pkt or not udp.is_cedar(tvb:raw()) then return false end
  tvbs.payload, is_datagram = tvb, true
  follow(tvb, pinfo)
  return true
end

local function recognise_segment(tvb, pinfo)
  local size = tvb:len()
  if size < MIN_SEGMENT or not boundary.is_telltale(tvb:raw(0, math.min(size, MAX_HEAD))) then return false end
  pinfo.conversation = proto
  claim_segment(tvb, pinfo)
  return true
end

function proto.dissector(tvb, pinfo)
  if pinfo.port_type ~= PORT_TYPE_UDP then return claim_segment(tvb, pinfo) end
  return claim_datagram(tvb, pinfo) and tvb:len() or 0
end

function follower.dissector(tvb, pinfo, tree)
  local frame = is_datagram and tvbs.payload or tvbs.lent or tvb
  if has_columns == nil then adapt(pinfo, tree) end
  if records == nil then follow(frame, pinfo) end
  local found, claimed = records, tvbs.payload
  tvbs.lent, tvbs.payload, is_datagram, records = false, false, nil, nil
  if found then draw.tree(frame, tree, found, claimed) end
  heap.tidy()
end

function proto.init()
  has_columns, tvbs.lent, tvbs.payload, is_datagram, records = nil, false, false, nil, nil
  capture.reset()
  heap.reset()
end

proto.prefs.port = Pref.uint("Port", DEFAULT_PORT, "The TCP and UDP port of CEDAR. Others are recognised by content.")
proto.prefs.show_secrets = Pref.bool("Show secrets", false, "Show claim ids, keys and credentials in the tree.")

local function listen_on(port)
  for _, name in ipairs({ "tcp.port", "udp.port" }) do
    local ports = DissectorTable.get(name)
    if tcp.port then ports:remove(tcp.port, proto) end
    ports:add(port, proto)
  end
  tcp.port = port
end

function proto.prefs_changed()
  local port = proto.prefs.port
  if port ~= tcp.port and port <= 65535 then listen_on(port) end
end

listen_on(DEFAULT_PORT)
proto:register_heuristic("tcp", recognise_segment)
proto:register_heuristic("udp", claim_datagram)
register_postdissector(follower)
