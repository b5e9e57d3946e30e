-- Keeps the records of past frames in ByteArrays, which lie outside Lua's heap.
--
-- Wireshark makes a Lua object for each item that is added to a tree. Making and freeing those is several times as
-- fast while the whole heap fits in the processor's cache, so the heap must not grow with the capture.

local floor, spread, pack, unpack = math.floor, table.unpack, Struct.pack, Struct.unpack
local append, new_bytes, raw = ByteArray.append, ByteArray.new, ByteArray.raw

local Archive = { PAGE = 256 } -- frames that are stored together
Archive.__index = Archive

-- Every member that a record may have. A shared value, which many records have, stays in the heap.
local NUMBERS = {
  "size", "side", "command", "number", "offset", "extent", "header_size", "packets", "first_frame", "envelope",
  "greeting",
}
local SHARED = { "layout", "shape", "file", "keyed", "sealed", "announces", "is_fragment" }
local TEXTS = { "info", "session", "data" }

-- A record is packed as one number for each member: the number, the shared value's index, or the size of the text.
-- The texts follow.
local RECORD = string.rep("d", #NUMBERS + #SHARED + #TEXTS)
local ABSENT = 0.5 -- all others are whole
local LIST = "dd" -- how many records follow, and the findings' index
local PLACES = string.rep("H", Archive.PAGE) -- for each frame, the first that has the same list, or 0

function Archive.new()
  return setmetatable({ pages = {}, shared = {}, indexes = {} }, Archive)
end

function Archive:index_of(value)
  local index = self.indexes[value]
  if not index then
    index = #self.shared + 1
    self.shared[index], self.indexes[value] = value, index
  end
  return index
end

local function write(bytes, text)
  append(bytes, new_bytes(text, true))
end

function Archive:write_list(bytes, records)
  write(bytes, pack(LIST, #records, records.findings and self:index_of(records.findings) or ABSENT))
  local values = {}
  for _, record in ipairs(records) do
    for index = 1, #NUMBERS do values[index] = record[NUMBERS[index]] or ABSENT end
    for index = 1, #SHARED do
      local value = record[SHARED[index]]
      values[#NUMBERS + index] = value and self:index_of(value) or ABSENT
    end
    for index = 1, #TEXTS do
      local text = record[TEXTS[index]]
      values[#NUMBERS + #SHARED + index] = text and #text or ABSENT
    end
    write(bytes, pack(RECORD, spread(values)))
    for index = 1, #TEXTS do
      if record[TEXTS[index]] then write(bytes, record[TEXTS[index]]) end
    end
  end
end

-- `frames` has the list of records, if any, of each frame from the number `start` on.
function Archive:store(start, frames)
  local places, first_places = {}, {}
  for place = 1, self.PAGE do
    local records = frames[place]
    if records then first_places[records] = first_places[records] or place end
    places[place] = first_places[records] or 0
  end
  local bytes = new_bytes(pack(PLACES, spread(places)), true)
  for place = 1, self.PAGE do
    if places[place] == place then self:write_list(bytes, frames[place]) end
  end
  self.pages[start] = bytes
end

-- Returns a function that gives the next so many bytes.
local function reader_of(bytes)
  local at = 0
  return function(size)
    at = at + size
    return raw(bytes, at - size, size)
  end
end

function Archive:read_list(read)
  local count, findings = unpack(LIST, read(Struct.size(LIST)))
  local records, shared = { findings = self.shared[findings] }, self.shared
  for place = 1, count do
    local record, values = {}, { unpack(RECORD, read(8 * #RECORD)) }
    for index = 1, #NUMBERS do
      if values[index] ~= ABSENT then record[NUMBERS[index]] = floor(values[index]) end -- an integer, from Lua 5.3
    end
    for index = 1, #SHARED do record[SHARED[index]] = shared[values[#NUMBERS + index]] end
    for index = 1, #TEXTS do
      local size = values[#NUMBERS + #SHARED + index]
      if size ~= ABSENT then record[TEXTS[index]] = read(size) end
    end
    records[place] = record
  end
  return records
end

function Archive:load(start)
  local frames = {}
  if not self.pages[start] then return frames end
  local read = reader_of(self.pages[start])
  local places = { unpack(PLACES, read(Struct.size(PLACES))) }
  for place = 1, self.PAGE do
    frames[place] = places[place] == place and self:read_list(read) or frames[places[place]] or false
  end
  return frames
end

return Archive
