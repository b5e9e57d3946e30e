-- A sandbox's stream of files under AES, read from the lengths of its messages as in protocol/lengths.py.

local capture = require("capture")
local declared = require("declared")

local lengths = {}

local L, NUMBER = declared.layouts, declared.NUMBER

-- Passes over both halves, which every version with AES runs only once. Returns the message after them.
local function go_aheads(link, sender, asked)
  asked.layout = L.ALIVE_INTERVAL
  local read
  repeat
    read = link:expect(1 - sender, L.GO_AHEAD)
  until read.size == NUMBER
  read.layout = L.ALIVE_INTERVAL
  link:expect(sender, L.GO_AHEAD)
  -- A URL follows its go-ahead at once, whereas a sender that is still queued speaks seconds apart.
  repeat
    local previous = capture.time()
    read = link:either(sender, L.SEALED, L.DELEGATION, true) -- for a proxy, the receiver speaks first
  until read.side ~= sender or read.size == NUMBER or capture.time() - previous <= 1
  return read
end

-- Reads an item from the second message of its body, and returns the next item's number.
local function body(link, sender)
  local read = link:expect(sender, L.SEALED)
  if read.size ~= declared.SIZE then return read end
  read.layout = L.FILE_SIZE
  local file = { sender = sender, delivered = 0 }
  link.file = file
  read = link:expect(sender, L.FILE_DATA)
  while read.size == declared.CHUNK do
    file.delivered = file.delivered + read.size
    read = link:expect(sender, L.FILE_DATA)
  end
  link.file = nil
  -- After whole chunks, eight bytes are far more often the next number than the file's end.
  return file.delivered > 0 and read.size == NUMBER and read or link:expect(sender, L.SEALED)
end

function lengths.follow(link, sender)
  local read, first = link:expect(sender, L.SEALED), true
  while true do
    read.layout = link:need(read.size == NUMBER and L.TRANSFER_ITEM)
    -- An item's number is followed by a name, and the closing 0 by an ack. Who speaks next tells them apart.
    link:expect(sender, L.SEALED)
    read = link:either(1 - sender, L.TRANSFER_ACK, L.SEALED, true)
    if read.side ~= sender then return end
    if first then read, first = go_aheads(link, sender, read), false end
    if read.side ~= sender then
      link:expect(sender, L.DELEGATION)
      read = link:expect(sender, L.SEALED)
    else
      read.layout = read.size == NUMBER and L.FILE_MODE or L.FILE_URL
      read = body(link, sender)
    end
  end
end

return lengths
