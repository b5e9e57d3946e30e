-- A sandbox's stream of files, as in protocol/upload.py. The dialect, from 6.6 to today's, is inferred from the bytes.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local layout = require("layout")
local summary = require("summary")
local text = require("text")

local upload = {}

local L = declared.layouts
local NUMBER_HEADER, PAIR_HEADER = "\1\0\0\0\8", "\1\0\0\0\16" -- start messages of one integer, and of two
local HEADER, NUMBER_SIZE = declared.HEADER, declared.HEADER + 8
local OWNER_READS = 256
local ITEM_OR_ACK = { alternatives = { L.TRANSFER_ITEM, L.TRANSFER_ACK } }

local function announce(link, file, sized, field)
  file.size, file.delivered = link:need((sized.fields[field] or -1) >= 0 and sized.fields[field]), 0
  sized.file, sized.announces, sized.note = file, true, summary.of_file(file)
  -- An old dialect's number may prove to be a size only by what follows it.
  if sized.is_recorded then capture.record({ info = "[" .. sized.note .. "]", file = file, announces = true }) end
end

local function receive_data(link, file, chunk)
  local last
  link.file = file
  if chunk == declared.OMITTED then
    last = link:expect(file.sender, L.FILE_DATA)
    file.delivered = link:need(last.fields.delivered)
  elseif file.size > 0 then
    file.framed = chunk ~= nil
    last = link:file_data(file.sender, file)
    last.size = file.size
  else
    last = link:expect(file.sender, L.FILE_EMPTY)
  end
  last.file, last.note = file, summary.of_file(file)
  if file.delivered < file.size then -- an export of a file that was cut here: the close comes next
    last.note = last.note .. ", cut after " .. text.grouped(file.delivered)
    link:expect(file.sender, L.FILE_DATA)
  end
  link.file = nil
end

-- Reads the data that follows the message with its size.
function upload.receive_file(link, file, sized, field)
  announce(link, file, sized, field or "size")
  receive_data(link, file, sized.fields.chunk)
end

-- A receiver that acks `out_of_turn` is about to close, which is what the sender will report.
local function note_failure(transfer, side, ad, out_of_turn)
  if transfer.failed then return end -- the receiver's ack only repeats a sender's failure
  transfer.failed = true
  capture.raise(out_of_turn and "cut-short" or "transfer-failed", string.format(
    "the %s reports code %s, subcode %s: %s", side == transfer.sender and "sender" or "receiver",
    classad.integer(ad, "HoldReasonCode") or "none", classad.integer(ad, "HoldReasonSubCode") or "none",
    text.safe(classad.string(ad, "HoldReason") or "no reason given")
  ))
end

local function is_old_item(bytes)
  local item = bytes:sub(1, HEADER) == NUMBER_HEADER and layout.integer_at(bytes, HEADER + 1)
  return item and item >= 0 and item < declared.CREDENTIAL
end

-- A file's data can start like a size message, so then see which reading arrives at another message.
local function is_mode(link, sender, value)
  local header = link:peek(sender, HEADER)
  if header == PAIR_HEADER then -- in an export, the size has a chunk size after it
    return layout.integer_at(link:peek(sender, NUMBER_SIZE + 8), NUMBER_SIZE + 1) == declared.OMITTED
  elseif header ~= NUMBER_HEADER then
    return header == "" and value >= OWNER_READS -- with a hole here, all that is left is the number's look
  end
  local ahead = link:peek(sender, value + NUMBER_SIZE)
  local size = layout.integer_at(ahead, HEADER + 1) or value
  local after = size >= 0 and size < value and ahead:sub(NUMBER_SIZE + size + 1, NUMBER_SIZE + size + HEADER)
  return after == NUMBER_HEADER or not is_old_item(ahead:sub(value + 1))
end

-- A side's next message. In its place a receiver may give up, with an early ack. Then this returns nothing.
local function hear(link, transfer, side, wanted)
  local read = link:expect(side, side == transfer.sender and wanted or { alternatives = { wanted, L.TRANSFER_ACK } })
  if read.layout == wanted then return read end
  note_failure(transfer, side, link:need(classad.integer(read.fields.ad, "HoldReasonCode") and read.fields.ad), true)
  transfer.given_up = true
  return nil
end

local function read_credential(link, transfer)
  if hear(link, transfer, 1 - transfer.sender, L.DELEGATION) then link:expect(transfer.sender, L.DELEGATION) end
end

-- Before 6.9.5 the number after the name is a mode if a size message follows it, and otherwise the size.
local function old_file(link, transfer, file, named)
  local value, sender = named.fields.mode_or_size, transfer.sender
  if transfer.has_modes == nil and value > 0 and value <= declared.MAX_MODE and not named.fields.chunk then
    transfer.has_modes = is_mode(link, sender, value)
  elseif transfer.has_modes == nil and value == 0 then
    -- Either Windows' mode 0 and a size, or an empty file and its marker.
    local sized = link:expect(sender, L.FILE_SIZE)
    transfer.has_modes = sized.fields.size ~= declared.EMPTY_MARKER
    if transfer.has_modes then return upload.receive_file(link, file, sized) end
    sized.note = "666, or the marker of an empty file"
    local ahead = link:peek(sender, NUMBER_SIZE)
    transfer.has_modes = ahead ~= "" and not is_old_item(ahead)
    if transfer.has_modes then return upload.receive_file(link, file, sized) end
    return announce(link, file, named, "mode_or_size")
  end
  if transfer.has_modes then return upload.receive_file(link, file, link:expect(sender, L.FILE_SIZE)) end
  transfer.has_modes = false
  upload.receive_file(link, file, named, "mode_or_size")
end

-- Returns false if the side refused.
local function go_ahead(link, transfer, side)
  if transfer.always[side] then return true end
  if not hear(link, transfer, 1 - side, L.ALIVE_INTERVAL) then return false end
  local result = declared.KEEP_WAITING
  while result == declared.KEEP_WAITING do
    local ad = link:need(link:expect(side, L.GO_AHEAD).fields.ad)
    result = classad.integer(ad, "Result") or declared.KEEP_WAITING
    -- A receiver's out-of-turn ack looks like a go-ahead, but for its hold code.
    if result < 0 or classad.integer(ad, "HoldReasonCode") then
      note_failure(transfer, side, ad, result >= 0)
      transfer.given_up = true
      return false
    end
  end
  transfer.always[side], transfer.once[side] = result == declared.ALWAYS, result ~= declared.ALWAYS
  return true
end

local function read_item(link, transfer, item)
  local sender, receiver = transfer.sender, 1 - transfer.sender
  local named = link:expect(sender, L.FILE_NAME)
  local file = { name = link:need(named.fields.name), sender = sender }
  if item ~= declared.OTHER then named.file, named.note = file, summary.short(file.name) end
  if named.fields.mode_or_size then return old_file(link, transfer, file, named) end
  -- A credential's name ends its message in every dialect. Before 6.9.5 the sender's next is its certificate.
  if item == declared.CREDENTIAL and not transfer.has_acks
    and (transfer.has_modes ~= nil or link:peek(sender, HEADER) ~= NUMBER_HEADER) then
    return read_credential(link, transfer)
  end
  transfer.has_acks = true
  if not (go_ahead(link, transfer, receiver) and go_ahead(link, transfer, sender)) then return end
  if declared.FILE_ITEMS[item] or item == declared.DIRECTORY then
    local mode = link:expect(sender, L.FILE_MODE)
    mode.note = mode.fields.mode and string.format("%o", mode.fields.mode % 4096)
    if item == declared.DIRECTORY then return end
    local sized = link:expect(sender, L.FILE_SIZE)
    -- After a hole a go-ahead may have been due after all, and then those were an interval and the mode.
    link:need(not (transfer.found_item and link:has_unread(receiver)))
    upload.receive_file(link, file, sized)
  elseif item == declared.URL then
    link:expect(sender, L.FILE_URL)
  elseif item == declared.CREDENTIAL then
    read_credential(link, transfer)
  else
    local ad = link:need(link:expect(sender, L.TRANSFER_OTHER).fields.ad)
    if declared.ANSWERED_SUBCOMMANDS[classad.integer(ad, "SubCommand")] then link:expect(receiver, L.TRANSFER_OTHER) end
  end
end

local function next_item(link, transfer)
  local item = link:expect(transfer.sender, L.TRANSFER_ITEM).fields.item
  return link:need(declared.ITEMS[item] and item)
end

local function read_items(link, transfer)
  local item = transfer.found_item or next_item(link, transfer)
  while item ~= declared.FINISHED do
    read_item(link, transfer, item)
    if transfer.given_up then return end
    item = next_item(link, transfer)
  end
end

-- Reads on to the next item's number after a hole in the capture, or to the receiver's last words after a close.
local function find_next_item(link, transfer)
  link.file, transfer.has_modes, transfer.always = nil, nil, { [0] = not transfer.once[0], not transfer.once[1] }
  while true do
    local read = link:either_or_unknown(transfer.sender, ITEM_OR_ACK, L.TRANSFER_ACK)
    if classad.integer(read.fields.ad, "HoldReasonCode") then note_failure(transfer, read.side, read.fields.ad) end
    if declared.ITEMS[read.fields.item] then return read.fields.item end
  end
end

local function read_ack(link, transfer, side)
  local ad = link:need(link:either(side, L.TRANSFER_ACK, nil, transfer.has_acks).fields.ad)
  transfer.has_acks = true
  if (classad.integer(ad, "Result") or 0) ~= 0 then note_failure(transfer, side, ad) end
end

function upload.follow(link, transfer, start)
  transfer.has_acks, transfer.always, transfer.once = start.fields.info ~= nil, {}, {}
  while not link:attempt(read_items, transfer) do
    transfer.found_item = find_next_item(link, transfer)
  end
  if transfer.given_up then return end
  read_ack(link, transfer, transfer.sender)
  read_ack(link, transfer, 1 - transfer.sender)
end

return upload
