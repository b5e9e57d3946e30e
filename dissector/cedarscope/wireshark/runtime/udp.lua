-- Commands over UDP, as in protocol/udp.py and wire/datagram.py: fragments, the security header, and one message.

local capture = require("capture")
local declared = require("declared")
local handshake = require("handshake")
local layout = require("layout")
local message = require("message")
local updates = require("updates")

local byte, sub = string.byte, string.sub

local udp = {}

local CLIENT, L = declared.CLIENT, declared.layouts
local FRAGMENT_MAGIC, SECURITY_MAGIC = declared.FRAGMENT_MAGIC, declared.SECURITY_MAGIC
local FRAGMENT_HEADER, SECURITY_HEADER = declared.FRAGMENT_HEADER, declared.SECURITY_HEADER
udp.GREETING = { fields = { declared.COMMAND.selector, L.DC_AUTHENTICATE.fields[1] } }

local function starts_with(data, magic)
  return sub(data, 1, #magic) == magic
end

local function short_at(data, at)
  local high, low = byte(data, at, at + 1)
  return high * 256 + low
end

local function is_fragment(data)
  return #data >= FRAGMENT_HEADER and starts_with(data, FRAGMENT_MAGIC)
end

local function is_secured(data)
  return #data >= SECURITY_HEADER and starts_with(data, SECURITY_MAGIC)
end

function udp.is_cedar(data)
  if is_fragment(data) or is_secured(data) then return true end
  -- Nothing marks a bare command, so it must fit its layout exactly. Runs of zeros would read as empty updates.
  if not starts_with(data, "\0\0\0\0\0") or not data:find("[\1-\255]") then return false end
  return layout.integer_at(data, 1) == declared.DC_AUTHENTICATE or layout.read(declared.COMMAND, data, false, {}) ~= nil
end

-- Returns the size of the security header, the session that it names, and whether the rest is encrypted.
local function open_envelope(data)
  if not is_secured(data) then return 0 end
  local flags, size, id = short_at(data, 5), SECURITY_HEADER, ""
  local signed, encrypted = flags % 2 == declared.SIGNED, flags % 4 >= declared.ENCRYPTED
  local mac_id_size, key_id_size = short_at(data, 7), short_at(data, 9)
  if signed then id, size = sub(data, size + 1, size + mac_id_size), size + mac_id_size + declared.MAC_SIZE end
  if encrypted then id, size = sub(data, size + 1, size + key_id_size), size + key_id_size end
  return math.min(size, #data), id:match("^[^,]+"), encrypted
end

local function read_content(connection, content)
  local shape, greeting = declared.COMMAND, nil
  if layout.integer_at(content, 1) == declared.DC_AUTHENTICATE then
    local fields, size = layout.read_start(udp.GREETING, content)
    if not fields then return message.unreadable(CLIENT, #content, L.UNKNOWN) end
    handshake.describe(connection, fields.policy)
    shape, greeting, content = shape.table[connection.command] or declared.NO_SHAPE, size, sub(content, size + 1)
  end
  local read = message.readable(CLIENT, shape, content, connection.session ~= nil)
  connection.command = read.fields.command or connection.command
  updates.watch(read, connection)
  return read, greeting
end

-- `data` is a whole message. `extent` is how much of this datagram it takes up.
local function decode(route, data, extent)
  local envelope, session, encrypted = open_envelope(data)
  local connection = { route = route, session = session }
  local read, greeting
  if encrypted then
    read = message.sealed(CLIENT, declared.NO_SHAPE, #data - envelope)
  else
    read, greeting = read_content(connection, sub(data, envelope + 1))
  end
  local record = message.record(read, connection, 0, extent)
  record.envelope, record.greeting, record.header_size = envelope, greeting, envelope + (greeting or 0)
  return record
end

-- The receiver gives a message up after a while, and so does this when the same sender is next heard.
local function expire(pending)
  local now, oldest = capture.time(), pending.queue[pending.head]
  while oldest and (oldest.whole or now - oldest.time > declared.PATIENCE) do
    pending.by_id[oldest.id], pending.queue[pending.head], pending.head = nil, nil, pending.head + 1
    oldest = pending.queue[pending.head]
  end
end

local function message_of(pending, id)
  local parts = pending.by_id[id]
  if not parts then
    parts = { id = id, fragments = {}, seen = 0, highest = 0, first_frame = capture.frame }
    pending.by_id[id], pending.queue[pending.tail], pending.tail = parts, parts, pending.tail + 1
  end
  parts.time = capture.time()
  return parts
end

local function receive_fragment(route, pending, data)
  local index, parts = short_at(data, 10) + 1, message_of(pending, sub(data, 14, FRAGMENT_HEADER))
  local is_new = not parts.whole and not parts.fragments[index]
  if is_new then
    parts.fragments[index], parts.seen = sub(data, FRAGMENT_HEADER + 1), parts.seen + 1
    parts.highest, parts.count = math.max(parts.highest, index), byte(data, 9) ~= 0 and index or parts.count
  end
  local record
  if is_new and parts.seen == parts.count and parts.highest == parts.count then
    local whole = table.concat(parts.fragments)
    record = decode(route, whole, #data)
    record.data, record.packets, record.first_frame = whole, parts.count, parts.first_frame
    parts.whole, parts.fragments = true, nil
  else
    local info = "[Fragment " .. index - 1 .. " of UDP message " .. short_at(data, 24) .. "]"
    record = { info = info, offset = 0, extent = #data }
    capture.record(record)
  end
  record.is_fragment = true
end

function udp.follow(data, pinfo)
  local route = tostring(pinfo.src) .. ">" .. tostring(pinfo.dst)
  local pending = capture.datagrams[route] or { by_id = {}, queue = {}, head = 1, tail = 1 }
  capture.datagrams[route] = pending
  expire(pending)
  if is_fragment(data) then receive_fragment(route, pending, data) else decode(route, data, #data) end
end

return udp
