-- Puts each TCP connection's bytes in order, with explicit gaps, and hands them to its link.
--
-- Wireshark's own desegmentation tells a Lua dissector of neither lost bytes nor FIN and RST, and asking for tcp.seq
-- forces a tree on every packet. Unframed file data and early closes need both, so the headers are read from the frame.

local Link = require("link")
local boundary = require("boundary")
local capture = require("capture")
local closes = require("closes")
local conversation = require("conversation")
local declared = require("declared")

local byte, char, find, floor, sub = string.byte, string.char, string.find, math.floor, string.sub
local bytes_of = Tvb.raw

local tcp = {}

local CLIENT, SERVER = declared.CLIENT, declared.SERVER
local PORT_TYPE_TCP, PROTOCOL_TCP = 2, 6
local WRAP, HALF = 4294967296, 2147483648
local MAX_HELD = 8192 -- segments that wait for a hole to be filled
local MAX_HEADERS = 512 -- bytes before the TCP header
local OPENING = declared.HEADER + 8

-- By the value of a header's byte. Lua has bit operators only from 5.3.
local HAS_FIN, HAS_SYN, HAS_RST, HAS_ACK, HEADER_SIZES = {}, {}, {}, {}, {}
for value = 0, 255 do
  HAS_FIN[value], HAS_SYN[value] = value % 2 >= 1, value % 4 >= 2
  HAS_RST[value], HAS_ACK[value], HEADER_SIZES[value] = value % 8 >= 4, value % 32 >= 16, floor(value / 16) * 4
end

-- How far sequence number `a` is ahead of `b`.
local function ahead(a, b)
  return (a - b + HALF) % WRAP - HALF
end

-- Finding the headers.

-- Where the last frame had its IP header, its addresses and its TCP header. The next nearly always has the same.
local ip_at, addresses_at, addresses_end, tcp_at = 1, 1, 1, 1

-- The size of the IP packet at `at`, if it has a TCP header at `ports_at`. Unlike the frame's, it excludes padding and
-- includes what the snap length cut off. A network card that splits segments may have left it 0.
local function ip_size(frame, at, ports_at)
  local first, _, a, b, c, d, next_header, _, _, protocol = byte(frame, at, at + 9)
  local size = ports_at - at
  if first * 4 == 0x100 + size and protocol == PROTOCOL_TCP then return a * 256 + b end
  local is_ipv6 = first >= 0x60 and first < 0x70 and size >= 40 and size % 8 == 0
  return is_ipv6 and (size > 40 or next_header == PROTOCOL_TCP) and (c + d > 0 and 40 + c * 256 + d or 0)
end

-- Works under any link layer or tunnel: looks for the ports that Wireshark found, behind an IP header.
local function locate(frame, pinfo)
  local source, destination = pinfo.src_port, pinfo.dst_port
  local ports = char(floor(source / 256), source % 256, floor(destination / 256), destination % 256)
  local ports_at = find(frame, ports, 21, true)
  while ports_at and ports_at < MAX_HEADERS do
    for at = ports_at - 20, 1, -4 do
      if ip_size(frame, at, ports_at) then
        local is_ipv4 = byte(frame, at) < 0x60
        ip_at, addresses_at, addresses_end = at, at + (is_ipv4 and 12 or 8), at + (is_ipv4 and 19 or 39)
        tcp_at = ports_at
        return true
      end
    end
    ports_at = find(frame, ports, ports_at + 1, true)
  end
  return false
end

local function key_of(frame)
  if addresses_end + 1 == tcp_at then return sub(frame, addresses_at, tcp_at + 3) end
  return sub(frame, addresses_at, addresses_end) .. sub(frame, tcp_at, tcp_at + 3)
end

-- Connections.

local function new_connection(key)
  local half = (#key - 4) / 2
  local source, destination = sub(key, 1, half), sub(key, half + 1, -5)
  local flow = {}
  local sender = { flow = flow, key = key }
  local receiver = { flow = flow, key = destination .. source .. sub(key, -2) .. sub(key, -4, -3), other = sender }
  sender.other = receiver
  capture.senders.set(key, sender)
  capture.senders.set(receiver.key, receiver)
  return sender
end

-- Decides from the first bytes whether this can be CEDAR, and whether its start is in the capture.
local function begin(sender, head, is_at_start, pinfo)
  local flow = sender.flow
  local from_start = is_at_start and flow.caller == sender
  local opens = flow.caller ~= sender.other and boundary.opens_with_command(head, 1, from_start)
  if from_start and #head == OPENING and not opens then
    flow.is_ignored = true
    return
  end
  local calls = opens or pinfo.dst_port == tcp.port or (pinfo.src_port ~= tcp.port and pinfo.dst_port < pinfo.src_port)
  local caller = flow.caller or (calls and sender or sender.other)
  local link = Link.new(conversation, closes, opens or from_start, sub(caller.key, 1, -5), pinfo.src == pinfo.dst)
  caller.link, caller.peer, caller.other.link, caller.other.peer = link, link.peers[CLIENT], link, link.peers[SERVER]
end

-- Ordering.

local function skip_to(sender, link, sequence)
  local size = ahead(sequence, sender.next)
  if size > 0 and link.resume and not sender.finished then
    sender.next = sequence
    link:gap(sender.peer, size)
  end
end

local function finish(sender, link)
  if link.resume and not sender.finished then
    sender.finished = true
    link:finish(sender.peer)
  end
end

-- The segment lies in `frame` from `at` to `stop`, which the frame may fall short of, and starts no later than is due.
local function deliver(sender, link, sequence, frame, at, stop, is_last, base)
  local captured, first = stop <= #frame and stop or #frame + 1, at + (sender.next - sequence) % WRAP
  if first < captured and link.resume and not sender.finished then
    sender.next = (sequence + captured - at) % WRAP
    link:data(sender.peer, frame, first, captured, base)
  end
  if captured < stop then skip_to(sender, link, (sequence + stop - at) % WRAP) end
  if is_last then finish(sender, link) end
end

-- Hands on the segments that wait, and gives up the holes before `limit`.
local function release(sender, link, limit)
  local held = sender.held
  while held and held[1] do
    local segment = held[1]
    if ahead(segment.sequence, sender.next) > 0 and not (limit and ahead(limit, segment.sequence) >= 0) then break end
    table.remove(held, 1)
    skip_to(sender, link, segment.sequence)
    deliver(sender, link, segment.sequence, segment.frame, segment.at, segment.stop, segment.is_last)
  end
  if held and not held[1] then sender.held = nil end
  if limit then skip_to(sender, link, limit) end
end

local function release_all(sender, link)
  if sender.held then release(sender, link, sender.held[#sender.held].sequence) end
end

local function hold(sender, link, segment)
  local held = sender.held or {}
  local index = #held
  while index > 0 and ahead(held[index].sequence, segment.sequence) > 0 do index = index - 1 end
  table.insert(held, index + 1, segment)
  sender.held = held
  if #held > MAX_HELD then release_all(sender, link) end
end

local function receive(sender, link, sequence, frame, at, stop, is_last)
  sender.next = sender.next or sequence
  if sequence ~= sender.next and ahead(sequence, sender.next) > 0 then
    -- What the peer has acknowledged will not be sent again, and a peer that is not captured acknowledges nothing.
    local acked = sender.acked or sequence
    release(sender, link, ahead(acked, sequence) < 0 and acked or sequence)
    if ahead(sequence, sender.next) > 0 then
      return hold(sender, link, { sequence = sequence, frame = frame, at = at, stop = stop, is_last = is_last })
    end
  end
  deliver(sender, link, sequence, frame, at, stop, is_last, -1)
  if sender.held then release(sender, link) end
end

-- A bare ACK may be captured ahead of its data, so it proves a hole only if later data waits. An answer always does.
local function acknowledge(other, link, acked, is_answer)
  if not other.next then
    other.next = is_answer and acked or nil
  elseif is_answer or other.held then
    release(other, link, acked)
  end
end

-- Once both sides have closed, only enough is kept to ignore repeats.
local function retire(sender)
  for _, side in ipairs({ sender, sender.other }) do
    capture.senders.set(side.key, nil)
    capture.closed.set(side.key, side.first or true)
  end
end

local function reset(sender, link)
  release_all(sender, link)
  release_all(sender.other, link)
  finish(sender, link)
  finish(sender.other, link)
end

local function synchronize(sender, key, sequence, is_reply)
  local closed = not sender and capture.closed.get(key)
  if closed == sequence or (closed == true and is_reply) then return end
  if not sender or (sender.first ~= sequence and (sender.first or not is_reply)) then
    sender = new_connection(key) -- the ports may be in use again
  end
  if not sender.first then
    sender.first, sender.next = sequence, (sequence + 1) % WRAP
    sender.flow.caller = is_reply and sender.other or sender
  end
end

local function link_of(sender, frame, at, stop, sequence, pinfo)
  if not sender and capture.closed.get(key_of(frame)) then return nil end
  sender = sender or new_connection(key_of(frame))
  if not sender.flow.is_ignored then
    begin(sender, sub(frame, at, math.min(at + OPENING, stop) - 1), sequence == sender.next, pinfo)
  end
  return sender, sender.link
end

-- Reads a capture's first payload, which needs no header since nothing came before. What it leaves must be forgotten.
function tcp.preview(payload, pinfo)
  local sender = new_connection(string.rep("?", 12))
  begin(sender, sub(payload, 1, OPENING), false, pinfo)
  sender.link:data(sender.peer, payload, 1, #payload + 1)
  if capture.is_blank() then sender.link:label_part(sender.peer) end
end

-- Call once for each frame, after TCP. `claimed` says that Wireshark gave its payload to CEDAR.
function tcp.follow(tvb, pinfo, claimed)
  local frame = bytes_of(tvb)
  local sender = capture.senders.get(key_of(frame))
  local size = sender and ip_size(frame, ip_at, tcp_at)
  if not size then
    if pinfo.port_type ~= PORT_TYPE_TCP or not locate(frame, pinfo) then return end
    sender, size = capture.senders.get(key_of(frame)), ip_size(frame, ip_at, tcp_at)
  end
  local s1, s2, s3, s4, a1, a2, a3, a4, words, flags = byte(frame, tcp_at + 4, tcp_at + 13)
  if not flags or words < 0x50 then return end
  local sequence = ((s1 * 256 + s2) * 256 + s3) * 256 + s4
  if HAS_SYN[flags] then return synchronize(sender, key_of(frame), sequence, HAS_ACK[flags]) end

  local at, stop = tcp_at + HEADER_SIZES[words], size > 0 and ip_at + size or tvb:reported_len() + 1
  local link, is_last, has_data = sender and sender.link, HAS_FIN[flags], at < stop
  if not link and claimed and has_data then sender, link = link_of(sender, frame, at, stop, sequence, pinfo) end
  if not link then return end
  if is_last or HAS_RST[flags] then
    link.closed_by = link.closed_by or sender.peer
    if HAS_RST[flags] then return reset(sender, link) end
  end
  if HAS_ACK[flags] then
    local other, acked = sender.other, ((a1 * 256 + a2) * 256 + a3) * 256 + a4
    other.acked = acked
    if acked ~= other.next then acknowledge(other, link, acked, has_data or is_last) end
  end
  if has_data or is_last then
    local due = sender.next
    receive(sender, link, sequence, frame, at, stop, is_last)
    if has_data and (sender.next ~= due or sender.held) and capture.is_blank() then link:label_part(sender.peer) end
    if is_last and not link.resume then retire(sender) end
  end
end

return tcp
