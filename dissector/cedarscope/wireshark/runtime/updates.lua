-- Watches what daemons tell the collector: updates that are lost or overtaken, and sessions that are disowned.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local summary = require("summary")

local updates = {}

local function raise_lost(name, first, last)
  local which = first == last and "update " .. first or "updates " .. first .. " to " .. last
  capture.raise("lost-update", which .. " of " .. name .. " never came")
end

-- A gap may yet be filled by an update that was overtaken, so it is reported only when the one after it comes.
local function judge(advertiser, sequence, name, trusted)
  local newest, gap = advertiser.newest, advertiser.gap
  if sequence < newest then
    capture.raise("reordered-update", "update " .. sequence .. " of " .. name .. " came after " .. newest)
    advertiser.gap = nil
  elseif sequence > newest then
    if gap then raise_lost(name, gap[1], gap[2]) end
    advertiser.newest, advertiser.gap = sequence, trusted and sequence > newest + 1 and { newest + 1, sequence - 1 }
  end
end

-- A connection's `route` names the sender and the collector.
local function watch_update(read, connection)
  local ad = read.fields.ad
  local name, sequence = classad.expression(ad, "Name"), classad.integer(ad, "UpdateSequenceNumber")
  if not name or not sequence then return end
  local key = connection.route .. read.layout.name .. name
  local advertiser, started = capture.advertisers[key], classad.expression(ad, "DaemonStartTime")
  if not advertiser or advertiser.started ~= started then
    advertiser = { started = started, newest = sequence, name = summary.short(classad.unquoted(name) or name) }
    capture.advertisers[key] = advertiser
  elseif started then
    -- What a hole in the capture hides is not the pool's fault.
    judge(advertiser, sequence, advertiser.name, not connection.out_of_step and not advertiser.connection.out_of_step)
  end
  advertiser.connection, read.note = connection, advertiser.name .. " seq " .. sequence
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
