-- The commands that carry files, as in protocol/transfers.py.

local classad = require("classad")
local declared = require("declared")
local lengths = require("lengths")
local upload = require("upload")

local transfers = {}

local CLIENT, SERVER, L = declared.CLIENT, declared.SERVER, declared.layouts

local function sandbox(link, sender, start)
  link.transfer = { sender = sender }
  start = start or link:expect(sender, L.TRANSFER_START)
  if not start.sealed then
    upload.follow(link, link.transfer, start)
  elseif link:channel(sender).protection == "aes" then
    lengths.follow(link, sender)
  end -- the older ciphers send data unframed, after a size that cannot be read
  link.transfer = nil
end

-- A file that belongs to no sandbox, such as a fetched log.
function transfers.lone_file(link, sender, sized)
  upload.receive_file(link, { sender = sender }, sized or link:expect(sender, L.FILE_SIZE))
end

function transfers.transfer(link)
  sandbox(link, link.command == declared.FILETRANS_UPLOAD and SERVER or CLIENT)
end

function transfers.spool(link)
  link:expect(CLIENT, L.SPOOL_JOBS)
  while true do
    local start = link:either(SERVER, L.DONE, L.TRANSFER_START, true)
    if start.side == SERVER then return end
    sandbox(link, CLIENT, start)
  end
end

function transfers.retrieve(link)
  link:expect(SERVER, L.SANDBOX_COUNT)
  while link:either(CLIENT, L.DONE, L.SANDBOX_JOB).side == SERVER do
    sandbox(link, SERVER)
  end
end

function transfers.fetch_log(link)
  -- The result shares its message with the size, unless the sender flushes in between.
  local reply = link:expect(SERVER, L.DC_FETCH_LOG_REPLY)
  if reply.fields.result == 0 then transfers.lone_file(link, SERVER, reply.fields.size and reply) end
end

-- condor_tail: the reply lists the files whose ends follow, each as a name or as the number of a stream.
function transfers.peek(link, command)
  local reply = link:expect(SERVER, command.steps[1].layout).fields.reply
  local members = (classad.expression(reply, "TransferFiles") or ""):match("^{(.*)}$")
  if not members then return end
  for _ in members:gsub('\\"', ""):gsub('"[^"]*"', "name"):gmatch("[^,%s]+") do
    transfers.lone_file(link, SERVER)
  end
  link:expect(SERVER, L.DONE)
end

return transfers
