-- What is known of the capture file. The first pass writes it; every pass draws from it, so they all show the same.

local Archive = require("archive")
local heap = require("heap")

local capture = {}

local PAGE = Archive.PAGE

local archive, frame
local written, read = {}, {} -- the pages in use: each has its `start`, and the `frames` from that number on

function capture.reset()
  archive, written.start, read.start = Archive.new(), nil, nil
  capture.sessions = heap.bucketed_map() -- by id
  capture.senders = heap.bucketed_map() -- the directions of TCP connections, by addresses and ports
  capture.closed = heap.bucketed_map() -- those that are over: the SYN's sequence number, or true if it was missed
  capture.datagrams = {} -- what each UDP sender has under way
  capture.advertisers = {} -- by collector, command and name
end

function capture.begin_frame(number, pinfo)
  capture.frame, capture.pinfo, frame = number, pinfo, nil
end

function capture.time()
  return capture.pinfo.abs_ts
end

-- Keeps and returns the frame's list of records, if it has one. Under a read filter, a number may come again.
function capture.end_frame(number)
  local place = number % PAGE
  local start = number - place
  if start ~= written.start then
    if written.start then archive:store(written.start, written.frames) end
    written.start, written.frames, read.start = start, archive:load(start), nil
  end
  written.frames[place + 1] = frame or false
  return frame
end

function capture.records_of(number)
  local place = number % PAGE
  local start = number - place
  if start == written.start then return written.frames[place + 1] end
  if start ~= read.start then read.start, read.frames = start, archive:load(start) end
  return read.frames[place + 1]
end

-- A record is a message that ends in this frame, or a fragment. archive.lua must pack each of its members.
function capture.record(record)
  if frame then frame[#frame + 1] = record else frame = { record } end
end

function capture.raise(name, detail)
  frame = frame or {}
  frame.findings = frame.findings or {}
  table.insert(frame.findings, { name = name, detail = detail })
end

-- For a frame that is only a part of something. Frames may share the list.
function capture.label(records)
  frame = records
end

function capture.is_blank()
  return not frame
end

capture.reset()

return capture
