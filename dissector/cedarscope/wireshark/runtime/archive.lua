-- Keeps the records of past frames in ByteArrays, which lie outside Lua's heap, so that the heap stays small enough
-- for the processor's cache (see heap.lua).
--
-- A page of frames has two: its packed lists of records, and the bytes of its reassembled messages.

local floor, pack, unpack = math.floor, Struct.pack, Struct.unpack

local Archive = { PAGE = 256 }
Archive.__index = Archive

local PLACES = string.rep("H", Archive.PAGE) -- for each frame, the first in the page with the same list, or 0
local LIST = "I4I4" -- how many records follow, and the findings
local RECORD = "I4c0 I4c0 I4I4I4I4I4I4I4I4 ddddddddddddd" -- texts, shared values and numbers
local ABSENT = 0.5 -- in place of a number, since the real ones are whole

-- A value that many records share, such as a layout, stays in the heap and is packed as its index in `shared`.
function Archive.new()
  local shared = {}
  local indexes = setmetatable({ [false] = 0 }, { __index = function(known, value)
    shared[#shared + 1] = value
    known[value] = #shared
    return #shared
  end })
  return setmetatable({ lists = {}, messages = {}, shared = shared, indexes = indexes }, Archive)
end

local function pack_record(record, indexes, messages)
  local session, data, data_at = record.session or "", record.data, ABSENT
  if data then
    data_at = messages:len()
    messages:append(ByteArray.new(data, true))
  end
  return pack(
    RECORD, #record.info, record.info, #session, session, indexes[record.session ~= nil],
    indexes[record.layout or false], indexes[record.shape or false], indexes[record.file or false],
    indexes[record.keyed or false], indexes[record.sealed or false], indexes[record.announces or false],
    indexes[record.is_fragment or false], record.size or ABSENT, record.side or ABSENT, record.command or ABSENT,
    record.number or ABSENT, record.offset or ABSENT, record.extent or ABSENT, record.header_size or ABSENT,
    record.packets or ABSENT, record.first_frame or ABSENT, record.envelope or ABSENT, record.greeting or ABSENT,
    data_at, data and #data or ABSENT
  )
end

-- Struct gives floats, which from Lua 5.3 print differently from integers.
local function whole(number)
  return number ~= ABSENT and floor(number) or nil
end

local function unpack_record(packed, at, shared, messages)
  local info, session, has_session, layout, shape, file, keyed, sealed, announces, is_fragment, size, side, command,
    number, offset, extent, header_size, packets, first_frame, envelope, greeting, data_at, data_size, after =
    unpack(RECORD, packed, at)
  return {
    info = info, session = shared[has_session] and session, layout = shared[layout], shape = shared[shape],
    file = shared[file], keyed = shared[keyed], sealed = shared[sealed], announces = shared[announces],
    is_fragment = shared[is_fragment], size = whole(size), side = whole(side), command = whole(command),
    number = whole(number), offset = whole(offset), extent = whole(extent), header_size = whole(header_size),
    packets = whole(packets), first_frame = whole(first_frame), envelope = whole(envelope), greeting = whole(greeting),
    data = whole(data_at) and messages:raw(data_at, data_size),
  }, after
end

-- `frames` has the list of records, if any, of each frame from the number `start` on.
function Archive:store(start, frames)
  local parts, messages, places, first_places = { "" }, ByteArray.new(), {}, {}
  for place = 1, self.PAGE do
    local records = frames[place]
    if records and not first_places[records] then
      first_places[records] = place
      parts[#parts + 1] = pack(LIST, #records, self.indexes[records.findings or false])
      for index = 1, #records do parts[#parts + 1] = pack_record(records[index], self.indexes, messages) end
    end
    places[place] = first_places[records] or 0
  end
  parts[1] = pack(PLACES, table.unpack(places))
  self.lists[start], self.messages[start] = ByteArray.new(table.concat(parts), true), messages
end

function Archive:unpack_list(packed, from, messages)
  local count, findings, at = unpack(LIST, packed, from)
  local records = { findings = self.shared[findings] }
  for index = 1, count do records[index], at = unpack_record(packed, at, self.shared, messages) end
  return records, at
end

function Archive:load(start)
  if not self.lists[start] then return {} end
  local packed, frames = self.lists[start]:raw(), {}
  local places = { unpack(PLACES, packed) }
  local at = table.remove(places)
  for place = 1, self.PAGE do
    if places[place] == place then
      frames[place], at = self:unpack_list(packed, at, self.messages[start])
    else
      frames[place] = frames[places[place]] or false
    end
  end
  return frames
end

return Archive
