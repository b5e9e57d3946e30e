-- Flags a connection that closed while a message was still owed. Unless a file's sender broke off, that is only noted:
-- a vacate or the end of a parallel job looks just like a fault on this one connection.

local capture = require("capture")
local declared = require("declared")
local summary = require("summary")
local text = require("text")

local L = declared.layouts
local JOB_EXIT_REPLY = declared.syscall_replies[-65]

local function raise_partial_get(link, file)
  local channel = link:channel(file.sender)
  local delivered = file.delivered + channel.so_far + channel:unfinished()
  local announced = file.size and " of the " .. text.grouped(file.size) .. " announced" or ""
  local name = file.name and summary.short(file.name) or "a file"
  capture.raise("partial-get", "the sender of " .. name .. " closed after " .. text.bytes(delivered) .. announced)
end

-- Outside a transfer the waiting side may always give up, and a client may have nothing to ask after all.
local function matters(link, side)
  if link.transfer then return not link.transfer.failed end
  if link.out_of_step or link.closed_by.side ~= side then return false end
  return side == declared.SERVER or link:channel(side):in_message() or link.peers[side].wanted == JOB_EXIT_REPLY
end

-- `side` is the one whose message can no longer come.
return function(link, side)
  if link.judged or not link.in_payload then return end
  link.judged = true
  local file, closer, awaited = link.file, link.closed_by.side, link.peers[side].wanted
  if file and closer == file.sender then
    raise_partial_get(link, file)
  elseif matters(link, side) then
    local name = (awaited.success or awaited).name
    capture.raise("cut-short", string.format(
      "the %s closed while %s was due from the %s", declared.SIDES[closer],
      name and awaited ~= L.SEALED and name or "a message", declared.SIDES[side]
    ))
  end
end
