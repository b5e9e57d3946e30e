-- Reads a message by its declared shape, as protocol/layout.py does. Every reader returns nil if the bytes do not fit.
--
-- Finding the end of an ad means visiting each attribute, and no dialogue needs what follows one. So the first pass
-- skims: it stops at the first ad. Only drawing reads a message to its end.

local classad = require("classad")
local declared = require("declared")

local byte, find, sub = string.byte, string.find, string.sub

local layout = {}

local SKIMMED, SEALED = "skimmed", "sealed"
local NULL_STRING, FRACTION = 0xAD, 2147483647
local MARKER = declared.SECRET_MARKER

-- The message being read: its `data`, and the `spans` where each value lies, which are nil when skimming. These two
-- are not upvalues, for the collector's sake (see heap.lua).
local input = {}
local size, at
local keyed -- its session has a key, which may encrypt each secret by itself
local stopped -- why the rest is not read

local function begin(data, has_key, spans)
  input.data, input.spans, size, at, keyed, stopped = data, spans, #data, 1, has_key, nil
end

function layout.integer_at(bytes, from)
  local a, b, c, d, e, f, g, h = byte(bytes, from, from + 7)
  if not h then return nil end
  if a > 127 then a = a - 256 end
  return (((a * 256 + b) * 256 + c) * 256 + d) * 4294967296 + ((e * 256 + f) * 256 + g) * 256 + h
end
local integer_at = layout.integer_at

-- Nearly every message opens with a small integer, and ciphertext does once in 2^39.
function layout.starts_with_integer(bytes, from)
  local head = sub(bytes, from, from + 4)
  return head == "\0\0\0\0\0" or head == "\255\255\255\255\255"
end

local function at_ciphertext()
  if not keyed or size - at < 7 then return false end
  local _, last = find(input.data, "^[ -~][ -~][ -~][ -~]+", at)
  return not last or byte(input.data, last + 1) ~= 0
end

local function skip(count)
  if not count or count < 0 or at + count > size + 1 then return nil end
  at = at + count
  return count
end

local read = {}

function read.int()
  at = at + 8
  return integer_at(input.data, at - 8)
end

function read.byte()
  at = at + 1
  return byte(input.data, at - 1)
end

function read.real()
  local fraction, exponent = read.int(), read.int()
  if not exponent or math.abs(fraction) > FRACTION or math.abs(exponent) > 1023 then return nil end
  return fraction / FRACTION * 2 ^ exponent
end

function read.str()
  local data, start = input.data, at
  if byte(data, start) == NULL_STRING then return skip(1) and "" end
  local stop = find(data, "\0", start, true)
  if not stop then return nil end
  at = stop + 1
  return sub(data, start, stop - 1)
end
read.hidden = read.str

function read.secret()
  if not at_ciphertext() then return read.str() end
  stopped = SEALED
  return nil
end

function read.blob()
  return skip(read.int())
end

function read.rest()
  return skip(size + 1 - at)
end

-- Returns how many lines it passed, which includes the markers. Stops early, with `stopped` set, at a private line that
-- is encrypted.
local function skip_lines(count)
  local text, from, marker_size, markers = input.data, at, #MARKER, 0
  for index = 1, count do
    local stop = find(text, "\0", from, true)
    if not stop then return nil end
    if stop - from <= marker_size then
      at = stop + 1
      if sub(text, from, stop - 1) == MARKER then
        if not read.secret() then return stopped and index + markers end
        stop = at - 1
        if byte(text, stop) == 0 then markers = markers + 1 end -- a null string is no line
      elseif not find(sub(text, from, stop), "=", 1, true) then
        return nil
      end
    end
    from = stop + 1
  end
  at = from
  return count + markers
end

function read.bare()
  local data, count, first = input.data, read.int(), at
  if not count or count < 0 or count > declared.MAX_ATTRIBUTES or count > size + 1 - at then return nil end
  if count > 0 and not input.spans then
    if not find(data, "^[ -<>-~]+=", at) and sub(data, at, at + #MARKER) ~= MARKER .. "\0" then return nil end
    stopped = SKIMMED
    return { text = data, first = first }
  end
  local line_count = skip_lines(count)
  if not line_count then return nil end
  return { text = sub(data, first, at - 1), first = 1, count = count, line_count = line_count, is_cut = stopped }
end

function read.ad()
  local ad = read.bare()
  if not ad or stopped then return ad end
  ad.my_type, ad.target_type = read.str(), read.str()
  return ad.my_type and ad.target_type and ad
end

local function read_value(field, kind, fields)
  if kind == "claim" then return read_value(field, "secret", {}) and read_value(field, "ad", fields) end
  local start, spans = at, input.spans
  local value = read[kind]()
  if value == nil then return false end
  fields[field.name] = value
  if spans then
    spans[#spans + 1] = { field = field, kind = kind, value = value, offset = start - 1, size = at - start }
  end
  return true
end

local function read_field(field, fields)
  local count, kind = field.count, field.kind
  if kind == "encrypt" then
    if at_ciphertext() and not layout.starts_with_integer(input.data, at) then stopped = SEALED end
  elseif not count then
    return read_value(field, kind, fields)
  elseif count == "?" then
    return at > size or read_value(field, kind, fields)
  else
    while at <= size and not stopped and (not field.tag or integer_at(input.data, at) == field.tag) do
      if field.tag then at = at + 8 end
      if not read_value(field, kind, fields) then return false end
    end
  end
  return true
end

local read_shape

local function read_first_of(alternatives, fields)
  local spans = input.spans
  local start, span_count, command, call = at, spans and #spans, fields.command, fields.call
  for index = 1, #alternatives do
    local found = read_shape(alternatives[index], fields)
    if found then return found end
    for name in pairs(fields) do fields[name] = nil end
    while spans and #spans > span_count do spans[#spans] = nil end
    at, fields.command, fields.call = start, command, call
  end
  return nil
end

-- What is encrypted may hold the attribute, so an ad with such a part needs no confirming.
local function confirms(shape, ad)
  if shape.values then return shape.values[classad.integer(ad, shape.attribute)] end
  return classad.expression(ad, shape.attribute) or (keyed and find(input.data, MARKER .. "\0", 1, true))
end

function read_shape(shape, fields)
  local declaration = shape.fields
  if declaration then
    for index = 1, #declaration do
      local fits = read_field(declaration[index], fields)
      if stopped then return shape end
      if not fits then return nil end
    end
    return at == size + 1 and shape or nil
  elseif shape.selector then
    local selected = read_value(shape.selector, "int", fields) and shape.table[fields[shape.selector.name]]
    return selected and read_shape(selected, fields) or nil
  elseif shape.alternatives then
    return read_first_of(shape.alternatives, fields)
  elseif shape.guess then
    local found = read_shape(shape.guess, fields)
    if found and confirms(shape, fields.ad) then return found end
    stopped = nil
  elseif shape.success then
    local failed = sub(input.data, at, at + 3) == "\255\255\255\255"
    return read_shape(failed and shape.failure or shape.success, fields)
  end
  return nil
end

-- Returns the message's layout or nil, its fields, and the offset of its sealed end if it has one.
-- With a list for `spans` it reads all, and adds each value's place to the list.
function layout.read(shape, message, has_key, spans)
  begin(message, has_key, spans)
  local fields = {}
  local found = read_shape(shape, fields)
  return found, fields, stopped == SEALED and at - 1 or nil
end

-- Reads the start of a message, to its last ad's end. Returns the fields and their size.
function layout.read_start(shape, message)
  begin(message, false, {})
  local fields = {}
  for _, field in ipairs(shape.fields) do
    if not read_field(field, fields) then return nil end
  end
  return fields, at - 1
end

-- What a sealed message must be, going by its place in the conversation.
function layout.only(shape)
  if shape.alternatives and shape ~= declared.TELLTALE and shape ~= declared.LOOPBACK_TELLTALE then
    return layout.only(shape.alternatives[1])
  end
  return shape.success or (shape.fields and shape)
end

return layout
