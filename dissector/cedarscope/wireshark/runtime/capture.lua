-- What is known of the capture file. The first pass writes it; every pass draws from it, so they all show the same.

local byte = string.byte

local capture = {}

-- Most of what a frame allocates is dead by the next, while what is kept grows to the capture's size. Lua 5.4 can free
-- the young alone, while they are still in the processor's cache. It rescans each old table that has changed, so
-- frames are kept in pages, and connections and sessions in buckets. Whatever is assigned to a module's upvalue counts
-- as old at once and is all but never freed, so passing values belong in a table.
local PAGE = 512
local CAN_FREE_YOUNG = _VERSION == "Lua 5.4"

local pages, page, page_start, frame

local function bucketed_map()
  local buckets, map = {}, {}
  function map.get(key)
    local a, b, c, d = byte(key, -4, -1)
    local bucket = buckets[d and a + b + c + d or 0]
    return bucket and bucket[key]
  end
  function map.set(key, value)
    local a, b, c, d = byte(key, -4, -1)
    local index = d and a + b + c + d or 0
    buckets[index] = buckets[index] or {}
    buckets[index][key] = value
  end
  return map
end

function capture.reset()
  pages, page_start = {}, nil
  capture.sessions = bucketed_map() -- by id
  capture.senders = bucketed_map() -- the directions of TCP connections, by addresses and ports
  capture.datagrams = {} -- what each UDP sender has under way
  capture.advertisers = {} -- by collector, command and name
  if CAN_FREE_YOUNG then collectgarbage("generational") end
  collectgarbage()
end

function capture.begin_frame(number, pinfo)
  capture.frame, capture.pinfo, frame = number, pinfo, nil
end

function capture.time()
  return capture.pinfo.abs_ts
end

-- Keeps and returns the frame's list of records, if it has one. Under a read filter, a number may come again.
function capture.end_frame(number)
  local place = number % PAGE
  if number - place ~= page_start then
    page_start = number - place
    page = pages[page_start] or {}
    pages[page_start] = page
    if CAN_FREE_YOUNG then collectgarbage("step") end
  end
  page[place + 1] = frame or false
  return frame
end

function capture.records_of(number)
  local place = number % PAGE
  local kept = pages[number - place]
  return kept and kept[place + 1]
end

-- A record is a message that ends in this frame, or a fragment.
function capture.record(record)
  if frame then frame[#frame + 1] = record else frame = { record } end
end

function capture.raise(name, detail)
  frame = frame or {}
  frame.findings = frame.findings or {}
  table.insert(frame.findings, { name = name, detail = detail })
end

-- For a frame that is only a part of something. Frames may share the list.
function capture.label(records)
  frame = records
end

function capture.is_blank()
  return not frame
end

capture.reset()

return capture
