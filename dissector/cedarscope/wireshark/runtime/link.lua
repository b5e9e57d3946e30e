-- Drives one TCP connection's dialogue, as protocol/link.py does: frames the bytes that it asks for, and holds back
-- those that it has not yet. A dialogue is a coroutine, so that it reads top to bottom like its Python twin.

local Channel = require("channel")
local capture = require("capture")
local declared = require("declared")
local message = require("message")
local summary = require("summary")

local yield = coroutine.yield

local CLIENT, SERVER, L = declared.CLIENT, declared.SERVER, declared.layouts
local MAX_BACKLOG = 16 * 1024 * 1024 -- bytes that one side may send while the dialogue waits for the other
local SEGMENT_COST = 100
local LOST = {} -- thrown into a dialogue that has lost its place, or whose connection has `closed`

local Link = {}
Link.__index = Link

local function new_peer(side)
  return { side = side, channel = Channel.new(), backlog = {}, head = 1, tail = 0, wanted = false, label = false }
end

-- Coroutines are used again, because the collector visits each old one on every round, even if it is dead.
local idle = {}

local function work(link, dialogue)
  while true do
    dialogue(link)
    idle[#idle + 1], link.resume = link.resume, nil
    link, dialogue = yield()
  end
end

-- `on_cut(link, side)` is told when a message that is owed, or half sent, can no longer come.
-- `route` names the two hosts, and `is_local` says that they are the same.
function Link.new(dialogue, on_cut, from_start, route, is_local)
  local link = setmetatable({
    peers = { [CLIENT] = new_peer(CLIENT), [SERVER] = new_peer(SERVER) },
    from_start = from_start, on_cut = on_cut, route = route, is_local = is_local, held = 0, order = 0,
    resume = table.remove(idle) or coroutine.wrap(work), awaited = CLIENT, owed = false, tolerant = false,
    peeking = false, closed_by = false, file = false, in_payload = false, has_request = false,
  }, Link)
  link.resume(link, dialogue)
  return link
end

-- What a dialogue uses.

-- Whichever comes first: `shape` from `side`, or `other` from its peer. `owed` says that closing instead is a fault.
function Link:either(side, shape, other, owed, tolerant)
  self.peers[side].wanted, self.peers[1 - side].wanted = shape, other or false
  self.awaited, self.owed, self.tolerant = side, owed or false, tolerant or false
  return yield() or error(LOST)
end

function Link:expect(side, shape)
  return self:either(side, shape, nil, true)
end

-- The conversation may also end here.
function Link:allow(side, shape)
  return self:either(side, shape)
end

-- For a dialogue that can carry on after a message is lost or fits no layout.
function Link:either_or_unknown(side, shape, other, owed)
  return self:either(side, shape, other, owed, true)
end

function Link:file_data(side, body)
  self:channel(side).body = body
  return self:expect(side, L.FILE_DATA)
end

-- The next bytes, without taking them.
function Link:peek(side, size)
  self.peeking = size
  return self:expect(side, L.FILE_SIZE)
end

-- Returns the value, or gives the dialogue up if there is none.
function Link.need(_, value)
  return value or error(LOST)
end

-- Runs a dialogue. Returns false if it lost its place or the connection `closed`, and otherwise true and its result.
function Link:attempt(dialogue, argument)
  local finished, result = pcall(dialogue, self, argument)
  if not finished and result ~= LOST then error(result, 0) end
  return finished, finished and result
end

function Link:is_over()
  return self.peers[CLIENT].finished and self.peers[SERVER].finished
end

function Link:channel(side)
  return self.peers[side].channel
end

function Link:has_unread(side)
  local peer = self.peers[side]
  return peer.head <= peer.tail and peer.backlog[peer.head].data ~= nil
end

function Link:flip()
  local client, server = self.peers[SERVER], self.peers[CLIENT]
  self.peers[CLIENT], self.peers[SERVER], client.side, server.side = client, server, CLIENT, SERVER
end

-- Another conversation begins, in plaintext.
function Link:restart()
  self.peers[CLIENT].channel, self.peers[SERVER].channel = Channel.new(), Channel.new()
end

-- Feeding the dialogue.

function Link:lose_step()
  self.out_of_step, self.peeking, self:channel(self.awaited).body = true, nil, nil
  self.resume(nil)
end

local function read_message(peer, outcome)
  local channel = peer.channel
  if outcome == "readable" then
    return message.readable(peer.side, peer.wanted, channel.data, channel.protection)
  elseif outcome == "sealed" then
    return message.sealed(peer.side, peer.wanted, channel.size)
  elseif outcome == "body" then
    return message.unreadable(peer.side, 0, L.FILE_DATA)
  end
  return message.unreadable(peer.side, channel.size, L.UNKNOWN)
end

-- Acts on a channel's outcome. If the bytes that led to it are in this frame, they start at `offset`.
function Link:settle(peer, outcome, offset, extent)
  local channel = peer.channel
  if outcome == "lost" then
    self.out_of_step = true
    return self.tolerant or self:lose_step()
  end
  local read = read_message(peer, outcome)
  local header_size, packets, first_frame = channel.header_size, channel.packet_count, channel.first_frame
  channel.data = false
  if outcome == "damaged" then self.out_of_step = true end
  if read.layout ~= L.UNKNOWN or self.tolerant then self.resume(read) else self:lose_step() end

  local record = message.record(read, self, offset, extent)
  if outcome == "body" then return end
  if offset and packets == 1 and extent == header_size + channel.length then
    record.header_size = header_size -- it is all here, so its bytes need not be kept
  else
    record.data, record.packets, record.first_frame = read.data, packets, first_frame
  end
end

-- Reads while the dialogue wants this side's bytes, and returns how far it got. `base` turns a place in `data` into
-- an offset in this frame, if they are its bytes.
function Link:feed(peer, data, at, stop, base)
  repeat
    local channel, from, outcome = peer.channel, at
    at, outcome = channel:take(data, at, stop)
    if outcome == "replay" then
      local found = channel.data
      channel.data = false
      local is_here = base and #found <= stop - from
      self:hold(peer, { data = found, at = 1, base = is_here and base + stop - #found - 1 }, true)
    elseif outcome then
      self:settle(peer, outcome, base and base + from, at - from)
    end
  until at == stop or not peer.wanted or self.peeking or self.held > 0
  return at
end

local function cost(segment)
  return SEGMENT_COST + (segment.data and #segment.data or 0)
end

function Link:hold(peer, segment, in_front)
  self.held, self.order = self.held + cost(segment), self.order + 1
  segment.order, segment.frame = in_front and 0 or self.order, capture.frame
  if in_front then peer.head = peer.head - 1 else peer.tail = peer.tail + 1 end
  peer.backlog[in_front and peer.head or peer.tail] = segment
end

function Link:step(peer)
  local segment = peer.backlog[peer.head]
  peer.backlog[peer.head], peer.head, self.held = nil, peer.head + 1, self.held - cost(segment)
  if segment.data then
    local base = segment.frame == capture.frame and segment.base or nil
    segment.at = self:feed(peer, segment.data, segment.at, #segment.data + 1, base)
    if segment.at > #segment.data then return end
  elseif segment.gap then
    local size, outcome = peer.channel:miss(segment.gap)
    segment.gap = segment.gap - size
    if outcome then self:settle(peer, outcome) end
    if segment.gap == 0 then return end
  else
    peer.finished = true
    if peer.channel:in_message() and not self.owed then self.on_cut(self, peer.side) end
    return
  end
  peer.head, self.held = peer.head - 1, self.held + cost(segment)
  peer.backlog[peer.head] = segment
end

function Link:try_peek(peer)
  local size, bytes = self.peeking, ""
  for index = peer.head, peer.tail do
    local segment = peer.backlog[index]
    if segment.data then bytes = bytes .. segment.data:sub(segment.at, segment.at + size) end
    if not segment.data or #bytes >= size then
      self.peeking = nil
      self.resume(bytes:sub(1, size))
      return true
    end
  end
  return false
end

function Link:next_ready()
  local client, server = self.peers[CLIENT], self.peers[SERVER]
  local first = client.wanted and client.backlog[client.head]
  local second = server.wanted and server.backlog[server.head]
  return (first and (not second or first.order < second.order) and client) or (second and server)
end

function Link:drain()
  while self.resume do
    local awaited, other, ready = self.peers[self.awaited], self.peers[1 - self.awaited], self:next_ready()
    if awaited.finished and (self.owed or not other.wanted or other.finished) then
      if self.owed then self.on_cut(self, self.awaited) end
      self.closed, self.peeking, awaited.channel.body = true, nil, nil
      self.resume(nil)
    elseif ready and not self.peeking then
      self:step(ready)
    elseif not (ready and self:try_peek(ready)) then
      if self.held <= MAX_BACKLOG then return end
      self:lose_step()
    end
  end
end

-- Labels a frame in which no message ends. A file's frames all share one record.
function Link:label_part(peer)
  local file, label = self.file and self.file.sender == peer.side and self.file or nil, peer.label
  local last = label and label[1]
  if not last or last.file ~= file or last.command ~= self.command or last.session ~= self.session then
    local info = summary.of_part(self, file)
    label = { { info = info, file = file, command = self.command, session = self.session, side = peer.side } }
    peer.label = label
  end
  capture.label(label)
end

-- What TCP calls, in order.

function Link:data(peer, data, at, stop, base)
  if self.held == 0 and peer.wanted and not self.peeking then at = self:feed(peer, data, at, stop, base) end
  if at < stop then self:hold(peer, { data = data:sub(at, stop - 1), at = 1, base = base and base + at - 1 }) end
  if self.held > 0 or self.closed_by then self:drain() end
end

function Link:gap(peer, size)
  self:hold(peer, { gap = size })
  self:drain()
end

function Link:finish(peer)
  self:hold(peer, {})
  self:drain()
end

return Link
