-- A TCP connection from top to bottom, as in protocol/conversation.py: shared port, CCB, the handshake, the command,
-- and whatever is left.

local declared = require("declared")
local dialogues = require("dialogues")
local handshake = require("handshake")
local transfers = require("transfers")
local updates = require("updates")

local CLIENT, SERVER, L, NO_SHAPE = declared.CLIENT, declared.SERVER, declared.layouts, declared.NO_SHAPE
local NEGOTIATE, ACTIVATE_CLAIM, QUEUE, CCB_REGISTER = 416, 444, 1112, 67
-- The dialogues that go on until the connection closes, and can be picked up at any message.
local OPEN_ENDED = {
  updates = dialogues.updates, negotiation = dialogues.negotiation, ccb_register = dialogues.ccb_register,
  queue = dialogues.queue, activation = dialogues.syscalls, reconnect = dialogues.syscalls, opaque = dialogues.opaque,
}

-- Returns the first message that is meant for the daemon itself.
local function preamble(link)
  while true do
    local read = link:allow(CLIENT, link.is_local and declared.LOOPBACK_OPENING or declared.COMMAND)
    if read.layout == L.STARTER_SLOT then dialogues.socket_pair(link, read) end
    local number = link:need(read.fields.command)
    if number == declared.REVERSE_CONNECT then
      link:flip()
    elseif number ~= declared.SHARED_PORT_CONNECT then
      return read
    end
  end
end

local function payload(link, command, request)
  local shape = declared.COMMAND.table[link.command]
  if not request and (command.has_request or command.dialogue) then
    request = link:either(CLIENT, shape, nil, command.has_request)
  end
  if request and request.layout == L.AUTH_OFFER then
    handshake.authenticate(link, true)
    request = link:allow(CLIENT, shape)
  end
  link.has_request = true
  if request then updates.watch(request, link) end
  return (transfers[command.dialogue] or dialogues[command.dialogue or "script"])(link, command, request)
end

-- Follows one command. Returns whether another conversation starts after it, on the same connection.
local function follow_command(link)
  link.in_payload = false
  local request = preamble(link)
  if request.fields.command ~= declared.DC_AUTHENTICATE then
    link.command = request.fields.command
  elseif handshake.follow(link, request) then
    request = nil
  else
    return false
  end
  link.in_payload = true
  -- DC_AUTHENTICATE as the command only makes a session.
  if not declared.COMMAND.table[link.command] or link.command == declared.DC_AUTHENTICATE then return false end
  return payload(link, declared.commands[link.command], request)
end

-- The command that a readable message is the sign of, and the side that sends such messages.
local function purpose_of(read)
  local number, call = read.fields.command, read.fields.call
  if read.layout == L.CCB_MESSAGE then
    return CCB_REGISTER, read.side
  elseif call then
    if declared.QUEUE_CALL.table[call] then return QUEUE, CLIENT end
    return ACTIVATE_CLAIM, SERVER
  elseif declared.LATER_UPDATE.table[number] then
    return number, CLIENT
  end
  return NEGOTIATE, declared.SCHEDD_SAYS.table[number] and SERVER or CLIENT
end

-- Waits for a message that says what the connection is for, and which side is the client.
local function recognise(link)
  local shape = link.is_local and declared.LOOPBACK_TELLTALE or declared.TELLTALE
  while true do
    local read = link:either_or_unknown(CLIENT, shape, shape)
    if read.layout == L.STARTER_UPDATE then
      if read.side ~= SERVER then link:flip() end
      read.side = SERVER
      dialogues.socket_pair(link, read)
    elseif read.layout ~= L.UNKNOWN and read.layout ~= L.SEALED then
      local number, sender = purpose_of(read)
      if read.side ~= sender then link:flip() end
      link.command, link.has_request, read.side = number, true, sender
      updates.watch(read, link)
      return read
    end
  end
end

-- Reads what is left after the command is over, or after the dialogue lost its place.
local function carry_on(link)
  link.transfer, link.file = nil, nil
  if link.socket_pair then dialogues.socket_pair(link) end
  local last = link.joined and not link.command and recognise(link) or nil
  local command = declared.commands[link.command]
  local dialogue = command and command.dialogue
  if link.joined and dialogue == "updates" and not link.has_request then
    -- Skip what remains of the handshake. The first update has no number.
    local shape = { alternatives = { declared.LATER_UPDATE, declared.COMMAND.table[link.command] } }
    repeat
      last = link:either_or_unknown(CLIENT, shape, NO_SHAPE)
    until last.layout ~= L.UNKNOWN
    link.has_request = true
    updates.watch(last, link)
  end
  if OPEN_ENDED[dialogue] then OPEN_ENDED[dialogue](link, command, last) end
  while true do link:either_or_unknown(CLIENT, NO_SHAPE, NO_SHAPE) end
end

return function(link)
  local in_step, again = link.from_start, link.from_start
  while again do
    in_step, again = link:attempt(follow_command)
    if again then link:restart() end
  end
  if not in_step and not link.in_payload and not link.closed then
    -- The handshake, or part of it, is missing: go by the look of the bytes.
    link.joined, link.out_of_step = true, true
    link:channel(CLIENT):join()
    link:channel(SERVER):join()
  end
  while not link:is_over() do link:attempt(carry_on) end
end
