-- What follows a command's first message, apart from file transfer, as in protocol/dialogues.py.
-- Each is named as in the commands' declarations, and takes the link, the command and its first message.

local classad = require("classad")
local declared = require("declared")
local transfers = require("transfers")
local updates = require("updates")

local dialogues = {}

local CLIENT, SERVER, L, NO_SHAPE = declared.CLIENT, declared.SERVER, declared.layouts, declared.NO_SHAPE
local HELLO = { selector = declared.COMMAND.selector, table = { [declared.REVERSE_CONNECT] = L.CCB_REVERSE_CONNECT } }

-- Follows a command's declared messages, and returns the last.
local function follow_steps(link, command)
  local read
  for _, step in ipairs(command.steps) do
    read = link:either(step.side, step.layout, nil, step.owed)
    while step.repeats do link:allow(step.side, step.layout) end
  end
  return read
end

function dialogues.script(link, command)
  follow_steps(link, command)
end

function dialogues.updates(link)
  while true do updates.watch(link:either_or_unknown(CLIENT, declared.LATER_UPDATE, NO_SHAPE), link) end
end

function dialogues.negotiation(link)
  while true do link:either_or_unknown(CLIENT, declared.NEGOTIATOR_SAYS, declared.SCHEDD_SAYS) end
end

function dialogues.ccb_register(link)
  while true do link:either_or_unknown(CLIENT, L.CCB_MESSAGE, L.CCB_MESSAGE) end
end

function dialogues.opaque(link)
  while true do link:either_or_unknown(CLIENT, L.OPAQUE, L.OPAQUE) end
end

-- Between a startd, which is the client, and its starter, as in protocol/socketpair.py.
function dialogues.socket_pair(link, last)
  link.in_payload, link.socket_pair = true, true
  while true do
    local from_startd = NO_SHAPE
    if last and last.layout == L.STARTER_SLOT then
      from_startd = L.STARTER_SECRETS
    elseif last and last.side == SERVER and (last.fields.kind or 0) > declared.FINAL_UPDATE then
      from_startd = L.STARTER_UPDATE_REPLY
    end
    last = link:either_or_unknown(SERVER, L.STARTER_UPDATE, from_startd)
  end
end

-- Returns whether the broker goes on to relay another conversation over this connection.
function dialogues.ccb_request(link, _, request)
  local ad, reply = request.fields.request, link:allow(SERVER, L.CCB_MESSAGE).fields.ad
  if not ad or not classad.is_true(reply, "Result") then return false end
  if classad.is_true(ad, "CCBStreamingRequired") then
    link:expect(SERVER, HELLO)
    return true
  end
  return link.command == declared.PROXY_CONNECT
end

local function wants_no_ack(request)
  return request.call == declared.SET_ATTRIBUTE_2 and (request.flags or 0) % (2 * declared.NO_ACK) >= declared.NO_ACK
end

local function follow_reply(link, caller, request, rval)
  if request.call == declared.PUTFILE and rval >= 0 and request.length ~= 0 then
    link:expect(caller, L.putfile_data)
    link:expect(1 - caller, L.DONE)
  elseif declared.SEND_SPOOL_FILE[request.call] and rval == 0 then
    transfers.lone_file(link, caller)
  end
end

local function calls(link, caller, requests, replies, read)
  local callee = 1 - caller
  while true do
    local request = read and read.side == caller and read.layout.topic and read.fields
    local reply = request and not wants_no_ack(request) and replies[request.call]
    if request and request.call == declared.GET_DELEGATED_PROXY then
      link:expect(caller, L.DELEGATION)
      link:expect(callee, L.DELEGATION)
    end
    if reply then
      read = link:either_or_unknown(callee, reply, requests, true)
      if read.side == callee and read.fields.rval then follow_reply(link, caller, request, read.fields.rval) end
    else
      read = link:either_or_unknown(caller, requests, NO_SHAPE)
    end
  end
end

function dialogues.queue(link, _, first)
  calls(link, CLIENT, declared.QUEUE_CALL, declared.queue_replies, first)
end

-- The starter has inherited the server's socket, and makes the calls.
function dialogues.syscalls(link, _, first)
  calls(link, SERVER, declared.SYSCALL, declared.syscall_replies, first)
end

function dialogues.activation(link, command)
  local reply = follow_steps(link, command)
  if reply.sealed or reply.fields.code == declared.ACCEPTED then dialogues.syscalls(link) end
end

function dialogues.reconnect(link, command, request)
  local ad = request.fields.request
  follow_steps(link, command)
  if not ad or classad.string(ad, "Command") == "CA_RECONNECT_JOB" then dialogues.syscalls(link) end
end

return dialogues
