-- Hooks the dissector into Wireshark.
--
-- The port, the heuristics and Decode As only claim a payload. The work is done once TCP has had its turn, by a
-- postdissector, because that also sees the segments that carry no payload: SYN, ACK, FIN and RST.

local boundary = require("boundary")
local capture = require("capture")
local draw = require("draw")
local tcp = require("tcp")
local udp = require("udp")
local proto = require("fields").proto

local DEFAULT_PORT = 9618
local PORT_TYPE_UDP = 3
local MIN_SEGMENT, MAX_HEAD = 13, 2048

local follower = Proto("cedar_stream", "HTCondor CEDAR streams")

-- What was claimed in the frame being dissected.
local segment, datagram

local function claim_datagram(tvb, pinfo)
  if pinfo.in_error_pkt or not udp.is_cedar(tvb:raw()) then return false end
  datagram = tvb
  return true
end

local function claim_segment(tvb, pinfo)
  local size = tvb:len()
  if size < MIN_SEGMENT or not boundary.is_telltale(tvb:raw(0, math.min(size, MAX_HEAD))) then return false end
  segment, pinfo.conversation = tvb, proto
  return true
end

function proto.dissector(tvb, pinfo)
  if pinfo.port_type ~= PORT_TYPE_UDP then
    segment = tvb
  elseif not claim_datagram(tvb, pinfo) then
    return 0
  end
end

function follower.dissector(tvb, pinfo, tree)
  local number, tcp_payload, udp_payload = pinfo.number, segment, datagram
  segment, datagram = nil, nil
  if not pinfo.visited then
    capture.begin_frame(number, pinfo)
    if udp_payload then udp.follow(udp_payload:raw(), pinfo) else tcp.follow(tvb, pinfo, tcp_payload) end
  end
  local records, findings = capture.records[number], capture.findings[number]
  if records or findings then draw(udp_payload or tvb, pinfo, tree, records, findings, tcp_payload) end
end

proto.init = capture.reset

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
proto:register_heuristic("tcp", claim_segment)
proto:register_heuristic("udp", claim_datagram)
register_postdissector(follower)
