-- Draws the values and ads of a readable message.

local classad = require("classad")
local declared = require("declared")
local layout = require("layout")
local registry = require("fields")
local text = require("text")

local find, match, sub = string.find, string.match, string.sub

local contents = {}

local F, proto = registry.fields, registry.proto
local BYTES = { blob = true, rest = true }
local TRAILER = { "MyType", "TargetType" }
local UNTYPED = { [""] = true, ["(unknown type)"] = true }

-- A canvas says where a message lies and how much of it to draw; see contents.draw.

local function range_of(canvas, offset, size)
  return canvas.tvb(canvas.offset + offset, size)
end

-- Line breaks are common in values, and stay in the field so that filters match.
local function shown_line(line, private, show_secrets)
  local name, expression = match(line, "^%s*([^=%s]*)%s*=?%s*(.*)")
  if not show_secrets then expression = text.mask_attribute(name, expression, private) end
  return ((name .. " = " .. expression):gsub("[^\n\t]+", text.printable))
end

local masked_line = text.remembering(shown_line)

local function draw_attribute(canvas, item, range, line, private)
  local shown
  if private or canvas.show_secrets then
    shown = shown_line(line, private, canvas.show_secrets)
  else
    shown = masked_line(line)
  end
  local attribute = item:add(F.ad_attr, range, shown)
  if canvas.is_visible then attribute:set_text(text.printable(shown)) end
end

local function draw_attributes(canvas, item, ad, offset)
  local lines, at, private = ad.text, 1, false
  while at <= #lines do
    local stop = find(lines, "\0", at, true) or #lines
    local line = sub(lines, at, stop - 1)
    local is_marker = line == declared.SECRET_MARKER
    if not is_marker then
      draw_attribute(canvas, item, range_of(canvas, offset + at - 1, stop + 1 - at), line, private)
    end
    at, private = stop + 1, is_marker
  end
end

-- Senders before 8.7.3 give an ad's types after its attributes.
local function draw_trailer(canvas, item, ad, span)
  local range = range_of(canvas, span.offset + 8 + #ad.text, span.size - 8 - #ad.text)
  for index, value in ipairs({ ad.my_type, ad.target_type }) do
    if not UNTYPED[value] and not classad.expression(ad, TRAILER[index]) then
      draw_attribute(canvas, item, range, TRAILER[index] .. ' = "' .. value .. '"')
    end
  end
end

local function draw_ad(canvas, span)
  local ad, range = span.value, range_of(canvas, span.offset, span.size)
  local item = canvas.tree:add(F.ad, range)
  local name = classad.string(ad, "Name")
  local kind = classad.string(ad, "MyType") or (not UNTYPED[ad.my_type] and ad.my_type)
  local label = "ClassAd" .. (span.field.name ~= "ad" and " (" .. span.field.name .. ")" or "") .. ":"
  if kind then
    item:add(F.ad_type, range, text.safe(kind)):set_generated()
    label = label .. " " .. text.safe(kind)
  end
  if name then
    item:add(F.ad_name, range, text.safe(name)):set_generated()
    label = label .. " " .. text.safe(name)
  end
  local count = ad.count .. (ad.count == 1 and " attribute" or " attributes")
  item:set_text(label .. ((kind or name) and ", " or " ") .. count)
  if canvas.attributes then
    draw_attributes(canvas, item, ad, span.offset + 8)
    if ad.my_type then draw_trailer(canvas, item, ad, span) end
  end
  return item
end

local function shown_value(canvas, span, fields)
  local value = span.value
  if BYTES[span.kind] then return text.bytes(value) end
  if type(value) == "number" then return string.format("%.14g", value) end
  if canvas.show_secrets then return text.printable(value) end
  return text.printable(text.is_secret(span.field, fields) and text.mask_secret(value) or text.mask(value))
end

local function draw_value(canvas, span, fields, found)
  local name, range = span.field.name, range_of(canvas, span.offset, span.size)
  local declaration = registry.values[name]
  if name == "call" then
    canvas.tree:add(F.call, range, found.name):append_text(" (" .. span.value .. ")")
  elseif declaration.is_text then
    canvas.tree:add(declaration.field, range, shown_value(canvas, span, fields))
  elseif span.kind == "real" then
    canvas.tree:add(declaration.field, range, span.value)
  else
    canvas.tree:add(declaration.field, range)
  end
end

local function is_referenced(tree, found)
  for _, field in ipairs(found.fields) do
    local declaration = registry.values[field.name]
    if declaration and tree:referenced(declaration.field) then return true end
  end
  return false
end

-- Reading a message to its end visits every attribute, so it is done only for a tree or a filter that would show it.
function contents.are_wanted(tree, found)
  return tree:referenced(F.ad) or tree:referenced(F.ad_name) or tree:referenced(F.ad_type) or tree:referenced(F.ad_attr)
    or tree:referenced(F.call) or tree:referenced(F.sealed) or is_referenced(tree, found)
end

-- Returns false, and draws nothing, if the bytes fit no layout: they may be secret.
function contents.draw(tree, tvb, offset, size, shape, keyed)
  local spans = {}
  local found, fields, sealed = layout.read(shape, size > 0 and tvb:raw(offset, size) or "", keyed, spans)
  if not found then return false end
  local canvas = {
    tvb = tvb, offset = offset, tree = tree, show_secrets = proto.prefs.show_secrets,
    attributes = tree:referenced(F.ad_attr), is_visible = tree.visible,
  }
  local holder = tree -- of the sealed end, which may begin inside an ad
  for _, span in ipairs(spans) do
    if type(span.value) == "table" then
      local item = draw_ad(canvas, span)
      if span.value.is_cut then holder = item end
    elseif span.size > 0 and span.field.name ~= "command" then
      draw_value(canvas, span, fields, found)
    end
  end
  if sealed then
    holder:add(F.sealed, range_of(canvas, sealed, size - sealed)):append_text(": " .. text.bytes(size - sealed))
  end
  return true
end

return contents
