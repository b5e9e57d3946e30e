-- Text from the wire, made fit to show: secrets masked, and control characters escaped.

local remembering = require("remembering")
local secrets = require("secrets")

local find, gsub = string.find, string.gsub

local text = {}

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

text.safe = remembering(function(value)
  return text.printable(secrets.mask_text(value))
end)

return text
