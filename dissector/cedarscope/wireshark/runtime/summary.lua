-- The Info column. It never shows a secret, whatever the preferences say.

local classad = require("classad")
local declared = require("declared")
local remembering = require("remembering")
local secrets = require("secrets")
local text = require("text")

local summary = {}

local L = declared.layouts
local MAX_VALUES, MAX_WIDTH = 4, 60
local NOTABLE_ATTRIBUTES = { "ReturnCode", "Result", "HoldReason", "Authentication", "Encryption" }
local STRINGS = { str = true, hidden = true, secret = true }
local NUMBERS = { int = true, byte = true, real = true }

function summary.command_name(number)
  local command = declared.commands[number]
  return command and command.name or string.format("COMMAND_%.0f", number)
end

local function clipped(value)
  return text.printable(#value > MAX_WIDTH and value:sub(1, MAX_WIDTH) .. "..." or value)
end

local short = remembering(function(value)
  return clipped(secrets.mask_text(value))
end)

-- A job's id, or nothing.
local function job_of(ad)
  local cluster = classad.integer(ad, "ClusterId")
  local proc = cluster and classad.integer(ad, "ProcId")
  return proc and string.format(" job %.0f.%.0f", cluster, proc)
end

local function describe_ad(ad)
  local name = classad.string(ad, "Name")
  local words = job_of(ad) or (name and " " .. short(name))
  if words then return words end
  words = ""
  for _, attribute in ipairs(NOTABLE_ATTRIBUTES) do
    local expression = classad.expression(ad, attribute)
    if expression then words = words .. " " .. attribute .. "=" .. short(classad.unquoted(expression) or expression) end
  end
  return words
end

local function describe_fields(declaration, fields)
  local words = ""
  for index = 1, math.min(#declaration, MAX_VALUES) do
    local field = declaration[index]
    local value = fields[field.name]
    if type(value) == "table" then
      return words .. describe_ad(value)
    elseif value and NUMBERS[field.kind] and field.count ~= "*" then
      words = string.format("%s %s=%.14g", words, field.name, value)
    elseif value and STRINGS[field.kind] and value ~= "" and not secrets.is_secret_field(field, value, fields) then
      words = words .. " " .. field.name .. "=" .. clipped(secrets.mask_field(field, value, fields))
    end
  end
  return words
end

local function describe_sealed(message, connection)
  local command = connection.command and summary.command_name(connection.command)
  local name = message.layout ~= L.SEALED and message.layout.name or command or "message"
  if command and name:sub(1, #command) ~= command then name = command .. " " .. name end
  local session = connection.session and ", session " .. short(connection.session) or ""
  return "Sealed " .. name .. ", " .. text.bytes(message.size) .. session
end

local function describe_offer(methods)
  local names, bit = {}, 2
  while declared.METHODS[bit] do
    if methods % (2 * bit) >= bit then names[#names + 1] = declared.METHODS[bit] end
    bit = 2 * bit
  end
  return names[1] and table.concat(names, ", ") or "none"
end

-- A dialogue that knows better leaves a `note` in the message.
function summary.of_message(message, connection)
  local layout = message.layout
  if message.sealed and not message.data then return describe_sealed(message, connection) end
  if layout == L.UNKNOWN then return "Undecoded message, " .. text.bytes(message.size) end
  local note = layout == L.AUTH_OFFER and describe_offer(message.fields.methods) or message.note
  local words = note and " " .. note or describe_fields(layout.fields, message.fields)
  return layout.name .. words .. (message.sealed and " (rest sealed)" or "")
end

function summary.of_file(file)
  local size = text.bytes(file.size)
  return file.name and short(file.name) .. " " .. size or size
end

-- For a frame in which no message ends.
function summary.of_part(connection, file)
  if file then return "[Data of " .. (file.size and summary.of_file(file) or "a sealed file") .. "]" end
  return "[Part of a message" .. (connection.command and ", " .. summary.command_name(connection.command) or "") .. "]"
end

summary.short = short

return summary
