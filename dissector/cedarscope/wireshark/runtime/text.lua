-- Text from the wire, made fit to show: secrets masked as in wire/secrets.py, and control characters escaped.

local declared = require("declared")

local find, gsub, match, sub = string.find, string.gsub, string.match, string.sub

local text = {}

local KEY_DIGITS, MAX_REMEMBERED = 32, 4096
local EMPTY = { ['""'] = true, ["{  }"] = true, undefined = true }
local PRINTABLE_UTF8 = {
  "^\194[\160-\191]$", "^[\195-\223].$", "^\224[\160-\191].$", "^[\225-\236\238\239]..$", "^\237[\128-\159].$",
  "^\240[\144-\191]..$", "^[\241-\243]...$", "^\244[\128-\143]..$",
}

local function escape_byte(character)
  return string.format("\\x%02x", character:byte())
end

local function escape_sequence(sequence)
  for _, pattern in ipairs(PRINTABLE_UTF8) do
    if find(sequence, pattern) then return sequence end
  end
  return (gsub(sequence, ".", escape_byte))
end

function text.printable(value)
  if find(value, "^[ -~]*$") then return value end
  return (gsub(value, "[^ -~][\128-\191]*", escape_sequence))
end

-- 4296162111 as 4,296,162,111.
function text.grouped(number)
  local digits, commas = string.format("%.0f", number), 1
  while commas > 0 and #digits > 3 do
    digits, commas = gsub(digits, "^(-?%d+)(%d%d%d)", "%1,%2")
  end
  return digits
end

function text.bytes(count)
  return count == 1 and "1 byte" or text.grouped(count) .. " bytes"
end

function text.is_private(name)
  local lowered = name:lower()
  return declared.PRIVATE_ATTRIBUTES[lowered] or sub(lowered, 1, #declared.PRIVATE_PREFIX) == declared.PRIVATE_PREFIX
end

-- Keeps only the public part of each claim id in a value that is secret as a whole.
function text.mask_secret(value)
  if value == "" then return value end
  local sessions = {}
  for first, after in value:gmatch("()<[^<>]*>()#") do
    local start, stop = sub(value, math.max(first - 6, 1), first - 1) == "admin_" and first - 6 or first, after
    while find(value, "^#%d+#", stop) do
      stop = match(value, "^#%d+()", stop)
    end
    sessions[#sessions + 1] = sub(value, start, stop) .. "..."
  end
  return sessions[1] and table.concat(sessions, " ") or declared.HIDDEN
end

local function mask_key(digits)
  return #digits >= KEY_DIGITS and "#..."
end

local function mask_query(url)
  return (gsub(url, "%?.+", "?..."))
end

-- The safety net for any other text: claim keys, token signatures and credentials in URLs.
function text.mask(value)
  if find(value, "#", 1, true) then
    value = gsub(gsub(value, "#%[[^%]#]*%](%x+)", mask_key), "#(%x+)", mask_key)
  end
  if find(value, "eyJ", 1, true) then
    value = gsub(value, "%f[%w_-](eyJ[%w_-]+%.[%w_-]+)%.[%w_-]+", "%1....")
  end
  if find(value, "://", 1, true) then
    value = gsub(gsub(value, '://[^%s/"]+@', "://...@"), '://[^%s"]*', mask_query)
  end
  return value
end

-- Where the string that opens at `at` ends.
local function closing_quote(expression, at)
  repeat
    at = find(expression, '"', at + 1, true)
  until not at or sub(expression, at - 1, at - 1) ~= "\\"
  return at or #expression
end

-- Masks the private attributes of ads within an expression.
local function mask_nested(expression)
  local parts, from = {}, 1
  while true do
    local _, opening, name = find(expression, "[%[;]%s*'?([%w_]+)'?%s*=%s*\"", from)
    if not opening then return table.concat(parts) .. sub(expression, from) end
    local closing = closing_quote(expression, opening)
    local value = sub(expression, opening, closing)
    parts[#parts + 1] = sub(expression, from, opening - 1)
    parts[#parts + 1], from = text.is_private(name) and text.mask_attribute(name, value) or value, closing + 1
  end
end

function text.mask_attribute(name, expression, private)
  if (private or text.is_private(name)) and not EMPTY[expression] then
    return '"' .. text.mask_secret(expression) .. '"'
  end
  if find(expression, "[", 1, true) and sub(expression, 1, 1) ~= '"' then expression = mask_nested(expression) end
  return text.mask(expression)
end

-- Whether a string field of a message is secret as a whole.
function text.is_secret(field, fields)
  return field.kind ~= "str" or (field.name == "value" and text.is_private(fields.name or ""))
end

-- Most text recurs from message to message, and masking it costs more than drawing it.
function text.remembering(convert)
  local known, count = {}, 0
  return function(value)
    local converted = known[value]
    if not converted then
      if count >= MAX_REMEMBERED then known, count = {}, 0 end
      converted = convert(value)
      known[value], count = converted, count + 1
    end
    return converted
  end
end

text.safe = text.remembering(function(value)
  return text.printable(text.mask(value))
end)

return text
