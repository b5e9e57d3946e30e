-- Watches what daemons tell the collector: updates that are lost or overtaken, and sessions that are disowned.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local summary = require("summary")

local updates = {}

local function give_up(gap)
  if not gap or not gap.is_open then return end
  gap.is_open = false
  local which = gap.first == gap.last and "update " .. gap.first or "updates " .. gap.first .. " to " .. gap.last
  capture.raise("lost-update", which .. " of " .. gap.name .. " never came")
end

local function open_gap(name, first, last)
  local gaps, gap = capture.gaps, { name = name, first = first, last = last, time = capture.time(), is_open = true }
  gaps[gaps.tail], gaps.tail = gap, gaps.tail + 1
  return gap
end

-- An advertiser may never send again, and no dissector is told of the capture's end, so any command serves as a clock.
local function expire_gaps()
  local gaps = capture.gaps
  while gaps[gaps.head] and capture.time() - gaps[gaps.head].time > declared.GAP_SECONDS do
    give_up(gaps[gaps.head])
    gaps[gaps.head], gaps.head = nil, gaps.head + 1
  end
end

-- A gap may yet be filled by an update that was overtaken, so it is reported only when the one after it comes.
local function judge(advertiser, sequence, trusted)
  local name, newest, gap = advertiser.name, advertiser.newest, advertiser.gap
  if sequence < newest then
    capture.raise("reordered-update", "update " .. sequence .. " of " .. name .. " came after " .. newest)
    if gap then gap.is_open = false end
  elseif sequence > newest then
    give_up(gap)
    advertiser.newest = sequence
    advertiser.gap = trusted and sequence > newest + 1 and open_gap(name, newest + 1, sequence - 1)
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
    judge(advertiser, sequence, not connection.out_of_step and not advertiser.connection.out_of_step)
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
  expire_gaps()
end

return updates
