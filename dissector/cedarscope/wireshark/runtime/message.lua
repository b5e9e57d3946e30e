-- A message as the dialogues see it, and the smaller record of it that is kept for drawing.

local capture = require("capture")
local declared = require("declared")
local layout = require("layout")
local summary = require("summary")

local message = {}

local L = declared.layouts
local NO_FIELDS = {}

function message.readable(side, shape, data, keyed)
  local found, fields, sealed = layout.read(shape, data, keyed)
  if not found then found, fields = L.UNKNOWN, { command = fields.command } end
  return {
    side = side, size = #data, layout = found, fields = fields, sealed = sealed, data = data, shape = shape,
    keyed = keyed, is_recorded = false,
  }
end

function message.unreadable(side, size, kind)
  return { side = side, size = size, layout = kind, fields = NO_FIELDS }
end

function message.sealed(side, shape, size)
  return { side = side, size = size, layout = layout.only(shape) or L.SEALED, fields = NO_FIELDS, sealed = true }
end

-- Call once the dialogue has seen the message. It lies in this frame's bytes from `offset`, for `extent`.
function message.record(read, connection, offset, extent)
  local record = {
    info = summary.of_message(read, connection), layout = read.layout, size = read.size, side = read.side,
    command = connection.command, session = connection.session, offset = offset, extent = extent,
    shape = read.shape, keyed = read.keyed or nil, sealed = read.sealed and true, file = read.file,
    announces = read.announces, number = read.fields.command,
  }
  capture.record(record)
  read.is_recorded = true
  return record
end

return message
