-- What is known of the capture file. The first pass writes it; every pass draws from it, so they all show the same.

local capture = {}

function capture.reset()
  capture.records = {} -- by frame: the messages that end in it, or the one that it is a part of
  capture.findings = {} -- by frame
  capture.sessions = {} -- by id
  capture.senders = {} -- the directions of TCP connections, by addresses and ports
  capture.datagrams = {} -- what each UDP sender has under way
  capture.advertisers = {} -- by collector, command and name
end

function capture.begin_frame(number, pinfo)
  capture.frame, capture.pinfo = number, pinfo
  -- Under a read filter, a frame that is left out passes its number on to the next.
  capture.records[number], capture.findings[number] = nil, nil
end

function capture.time()
  return capture.pinfo.abs_ts
end

local function append(lists, item)
  local list = lists[capture.frame]
  if list then
    list[#list + 1] = item
  else
    lists[capture.frame] = { item }
  end
end

function capture.record(record)
  append(capture.records, record)
end

function capture.raise(name, detail)
  append(capture.findings, { name = name, detail = detail })
end

capture.reset()

return capture
