-- Watches what daemons tell the collector: updates that are overtaken, and sessions that are disowned.
--
-- A gap in the numbers is not flagged. Only the rest of the capture tells a lost update from a restart, a forwarding
-- collector's filter or a packet that the capture dropped.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local summary = require("summary")

local updates = {}

local RACE = 1 -- seconds; a daemon that is just starting may open two connections at once

-- A lower number with a later time is a dynamic slot's name being used again.
local function is_overtaken(advertiser, sequence, made)
  return sequence < advertiser.highest and (advertiser.last < advertiser.highest or made <= advertiser.made)
end

-- A connection's `route` names the sender and the collector. Only a TCP connection has `peers`.
local function watch_update(read, connection)
  local ad = read.fields.ad
  local name, sequence = classad.expression(ad, "Name"), classad.integer(ad, "UpdateSequenceNumber")
  if not name or not sequence then return end
  local key, now = connection.route .. read.layout.name .. name, capture.time()
  local advertiser, started = capture.advertisers[key], classad.expression(ad, "DaemonStartTime")
  local made = classad.integer(ad, "MyCurrentTime") or 0
  if not advertiser or advertiser.started ~= started then
    advertiser = { started = started, highest = sequence, name = summary.short(classad.unquoted(name) or name) }
    capture.advertisers[key] = advertiser
  elseif not started or not is_overtaken(advertiser, sequence, made) then
    advertiser.highest = sequence
  elseif not connection.peers or now - advertiser.heard >= RACE then
    local detail = "update " .. sequence .. " of " .. advertiser.name .. " came after " .. advertiser.highest
    capture.raise("reordered-update", detail)
  end
  advertiser.last, advertiser.made, advertiser.heard = sequence, made, now
  read.note = advertiser.name .. " seq " .. sequence
end

-- Takes a command's first message, or a later one on a connection kept open to the collector.
function updates.watch(read, connection)
  if read.layout.topic == declared.UPDATE then
    watch_update(read, connection)
  elseif read.layout == declared.layouts.DC_INVALIDATE_KEY then
    local session = read.fields.session
    capture.raise("stale-session", "the sender does not know " .. (session and summary.short(session) or "a session"))
  end
end

return updates
