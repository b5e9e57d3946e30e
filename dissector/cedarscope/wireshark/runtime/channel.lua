-- One direction of a TCP connection: bytes in, messages out. Follows wire/channel.py and wire/protection.py, less keys.
--
-- It reads no further than the end of a message, because the conversation may then change how the next is framed.
-- `take` and `miss` give an outcome: "readable", "sealed", "damaged", "body" (a file's end), "lost" or "replay".

local boundary = require("boundary")
local capture = require("capture")
local declared = require("declared")

local byte, concat, min, sub = string.byte, table.concat, math.min, string.sub

local HEADER, SIGNED_HEADER, MAX_PACKET = declared.HEADER, declared.SIGNED_HEADER, declared.MAX_PACKET
local EITHER_HEADER = { HEADER, SIGNED_HEADER }
local MAX_END_FLAG = 10

local Channel = {}
Channel.__index = Channel

-- `protection` is one of:
--   false        plaintext
--   "aes"        all is sealed
--   "older"      Blowfish or 3DES, which commands switch on and off, so each message is judged by its bytes
--   "undecided"  the handshake was missed: plain until a message shows otherwise
function Channel.new()
  return setmetatable({
    protection = false, header_size = HEADER, overhead = 0, boundary_search = false, body = false,
    header = "", length = 0, left = 0, last = false, -- the packet being read
    so_far = 0, packets = 0, pieces = false, holed = false, first_frame = 0, -- the message being read
    data = false, size = 0, packet_count = 0, -- the last outcome
  }, Channel)
end

function Channel:forget_message()
  self.header, self.left, self.so_far, self.packets, self.pieces, self.holed = "", 0, 0, 0, false, false
end

function Channel:protect_with_aes()
  self.protection, self.overhead = "aes", declared.IV_SIZE
end

-- With `signed` nil, the size of a header is found from the bytes.
function Channel:protect_with_older(session, signed)
  self.protection, self.always_encrypted = "older", session.encryption
  self.header_size = signed and SIGNED_HEADER or HEADER
  if signed == nil then self.boundary_search = boundary.search(EITHER_HEADER, true) end
end

-- Neither the next boundary nor the protection is known.
function Channel:join()
  self.protection, self.overhead, self.boundary_search = "undecided", 0, boundary.search(EITHER_HEADER)
  self:forget_message()
end

function Channel:in_message()
  return self.packets > 0 or self.header ~= ""
end

-- How much of its message or file the current packet has brought so far.
function Channel:unfinished()
  return self.left > 0 and math.max(0, self.length - self.left - self.overhead) or 0
end

function Channel:lose_step()
  local earlier = self.boundary_search
  self.boundary_search = boundary.search(earlier and earlier.header_sizes or { self.header_size })
  self.body, self.overhead = nil, 0
  self:forget_message()
  return "lost"
end

function Channel:advance_body(size)
  local body = self.body
  body.delivered = body.delivered + size
  if body.delivered < body.size then return nil end
  self.body = nil
  return "body"
end

function Channel:is_encrypted(message)
  if boundary.looks_plain(message) then return false end
  if self.protection == "undecided" then
    self.protection = self.header_size == HEADER and #message > declared.TAG_SIZE and "aes" or "older"
  end
  return #message >= 8 or self.always_encrypted
end

-- Leaves the message in `data`, `size` and `packet_count`.
function Channel:end_message()
  local pieces, outcome = self.pieces, "readable"
  self.size, self.packet_count = self.so_far, self.packets
  if self.protection == "aes" then
    outcome = "sealed"
  elseif self.holed then
    outcome = "damaged"
  else
    self.data = pieces[2] and concat(pieces) or pieces[1]
    if self.protection and self:is_encrypted(self.data) then outcome = "sealed" end
  end
  self.so_far, self.packets, self.pieces, self.holed = 0, 0, false, false
  return outcome
end

function Channel:end_packet()
  local size = self.length
  if self.protection == "aes" then
    size, self.overhead = math.max(0, size - declared.TAG_SIZE - self.overhead), 0
  end
  if self.body then
    self:forget_message()
    return self:advance_body(size)
  end
  self.so_far = self.so_far + size
  if self.so_far > declared.MAX_MESSAGE then self.holed, self.pieces = true, false end
  return self.last and self:end_message() or nil
end

function Channel:read_header(data, at, stop)
  local begun, from = self.header, at
  local after = at + self.header_size - #begun
  if self.packets == 0 and begun == "" then self.first_frame = capture.frame end
  if after > stop then
    self.header = begun .. sub(data, at, stop - 1)
    return stop
  elseif begun ~= "" then
    data, from, self.header = begun .. sub(data, at, after - 1), 1, ""
  end
  local flag, a, b, c, d = byte(data, from, from + 4)
  local length = ((a * 256 + b) * 256 + c) * 256 + d
  if flag > MAX_END_FLAG or length == 0 or length > MAX_PACKET then return after, self:lose_step() end
  self.last, self.length, self.left, self.packets = flag ~= 0, length, length, self.packets + 1
  if self.packets == 1 and not self.body and self.protection ~= "aes" then self.pieces = {} end
  return after
end

function Channel:search(segment)
  local search = self.boundary_search
  local found, header_size = search:add(segment)
  if found then
    self.data, self.header_size, self.boundary_search = found, header_size, nil
    return "replay"
  end
  return search.at_boundary and search.skipped > 0 and self:lose_step() or nil
end

-- Reads from `at` until `stop` or an outcome. Returns how far it got, and the outcome.
function Channel:take(data, at, stop)
  if self.boundary_search then return stop, self:search(sub(data, at, stop - 1)) end
  local body, outcome = self.body, nil
  if body and not body.framed then
    local size = min(stop - at, body.size - body.delivered)
    return at + size, self:advance_body(size)
  end
  while at < stop and not outcome do
    local left, pieces = self.left, self.pieces
    if left == 0 then
      at, outcome = self:read_header(data, at, stop)
    else
      local size = left < stop - at and left or stop - at
      if pieces then pieces[#pieces + 1] = sub(data, at, at + size - 1) end
      at, self.left = at + size, left - size
      if size == left then outcome = self:end_packet() end
    end
  end
  return at, outcome
end

-- Passes over a gap until there is an outcome. Returns how much of it that took, and the outcome.
function Channel:miss(size)
  local body = self.body
  if body and not body.framed then
    size = min(size, body.size - body.delivered)
    return size, self:advance_body(size)
  elseif self.left == 0 then
    return size, self:lose_step()
  end
  size = min(size, self.left)
  self.left, self.holed, self.pieces = self.left - size, true, false
  return size, self.left == 0 and self:end_packet() or nil
end

return Channel
