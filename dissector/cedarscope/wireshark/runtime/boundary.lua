-- Tells CEDAR from other bytes, and finds a packet boundary in mid-stream, as wire/boundary.py does.

local declared = require("declared")
local layout = require("layout")

local byte, find, sub = string.byte, string.find, string.sub

local boundary = {}

local HEADER = declared.HEADER
local FULL_PACKET = 4000 -- only a packet that fills the 4 KiB send buffer is followed by more of its message
local MAX_CANDIDATES = 32
local FULL_HEADER = "\0\0\0[\15-\255]"
local GREETINGS = { [declared.SHARED_PORT_CONNECT] = true, [declared.DC_AUTHENTICATE] = true }
local NO, MAYBE, YES = 0, 1, 2

-- The payload length in the header at `at`, or 0 if no sender would write that header.
local function plausible_length(data, at)
  local flag, a, b, c, d = byte(data, at, at + 4)
  if not d then return 0 end
  local length = ((a * 256 + b) * 256 + c) * 256 + d
  return flag <= 1 and length <= declared.MAX_PACKET and (flag == 1 or length >= FULL_PACKET) and length or 0
end

-- Whether there is a header and a command number: any at a connection's start, and otherwise a greeting.
function boundary.opens_with_command(data, at, first_bytes)
  local number = plausible_length(data, at) >= 8 and layout.integer_at(data, at + HEADER)
  return number and (GREETINGS[number] or (first_bytes and number >= 0 and number < 2 ^ 24)) or false
end

-- Whether a segment's first bytes can only be CEDAR: a greeting, or a command or call that fits its layout.
function boundary.is_telltale(head)
  if boundary.opens_with_command(head, 1, false) then return true end
  local length = plausible_length(head, 1)
  if length < 8 then return false end
  local message = sub(head, HEADER + 1, HEADER + length)
  if not find(message, "[\1-\255]") then return false end
  return (layout.read(declared.COMMAND, message) or layout.read(declared.TELLTALE, message)) ~= nil
end

-- Whether a message shows what ciphertext does not: a small integer, or nothing but text.
function boundary.looks_plain(data)
  if sub(data, 1, 3) == "\0\0\0" or layout.starts_with_integer(data, 1) then return true end
  if find(sub(data, 1, 4096), "\0\0\0\0\0", 1, true) then return true end
  if (byte(data, -1) ~= 0 and #data <= 64) or find(data, "[\1-\8\11\12\14-\31\127]") then return false end
  return not find(data:gsub("[\194-\244][\128-\191][\128-\191]?[\128-\191]?", ""), "[\128-\255]")
end

local function chains(buffer, at, header_size, needed)
  local size, packets = #buffer, 0
  while at + HEADER <= size and packets <= needed do
    local length = plausible_length(buffer, at + 1)
    if length == 0 then return NO end
    at, packets = at + header_size + length, packets + 1
  end
  -- Either the packets end just where the segment does, or one more header than needed has followed.
  return (packets > needed or (at == size and packets == needed)) and YES or MAYBE
end

local Search = {}
Search.__index = Search

-- Collects segments until headers chain from some offset. `at_boundary` says that only their size is in question.
function boundary.search(header_sizes, at_boundary)
  local search = { header_sizes = header_sizes, at_boundary = at_boundary, skipped = 0, buffer = "", candidates = {} }
  return setmetatable(search, Search)
end

function Search:propose(segment)
  local start, candidates = #self.buffer, self.candidates
  -- A sender that keeps up starts a segment with each packet, so those offsets need the least proof.
  candidates[#candidates + 1] = { offset = start, needed = 1 }
  local at = find(segment, FULL_HEADER, 2)
  while at and #candidates < MAX_CANDIDATES do
    candidates[#candidates + 1] = { offset = start + at - 1, needed = 2 }
    at = find(segment, FULL_HEADER, at + 4)
  end
  self.buffer = self.buffer .. segment
end

-- Returns the bytes from the boundary on, and the size of a header, once they are found.
function Search:add(segment)
  self:propose(segment)
  local alive = {}
  for _, candidate in ipairs(self.candidates) do
    local possible = false
    for _, size in ipairs(self.header_sizes) do
      local verdict = chains(self.buffer, candidate.offset, size, candidate.needed)
      if verdict == YES then return sub(self.buffer, candidate.offset + 1), size end
      possible = possible or verdict == MAYBE
    end
    if possible and #alive < MAX_CANDIDATES then alive[#alive + 1] = candidate end
  end
  local dropped = alive[1] and alive[1].offset or #self.buffer
  if dropped > 0 then self.buffer = sub(self.buffer, dropped + 1) end
  for _, candidate in ipairs(alive) do candidate.offset = candidate.offset - dropped end
  self.skipped, self.candidates = self.skipped + dropped, alive
  return nil
end

return boundary
