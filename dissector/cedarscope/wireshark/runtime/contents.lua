-- Draws the values and ads of a readable message.

local classad = require("classad")
local declared = require("declared")
local items = require("items")
local layout = require("layout")
local registry = require("fields")
local remembering = require("remembering")
local secrets = require("secrets")
local text = require("text")

local match = string.match
local add, range_of, is_wanted = TreeItem.add, Tvb.range, items.is_wanted

local contents = {}

local F, proto = registry.fields, registry.proto
local SECRET_MARKER = declared.SECRET_MARKER
local BYTES = { blob = true, rest = true }
local TRAILER = { "MyType", "TargetType" }
local UNTYPED = { [""] = true, ["(unknown type)"] = true }

-- A canvas says where a message lies and how much of it to draw; see contents.draw.

local function place(canvas, parent, field, offset, size, ...)
  return items.place(parent, field, canvas.tvb, canvas.offset + offset, size, ...)
end

-- Line breaks are common in values, and stay in the field so that filters match.
local function shown_line(line, mask, private)
  local name, expression = match(line, "^%s*([^=%s]*)%s*=?%s*(.*)")
  if mask then expression = mask(name, expression, private) end
  return ((name .. " = " .. expression):gsub("[^\n\t]+", text.printable))
end

local masked_line, masked_lines = remembering(function(line) return shown_line(line, secrets.mask_attribute) end)
local masked_private_line = remembering(function(line) return shown_line(line, secrets.mask_attribute, true) end)

local function draw_attribute(canvas, item, offset, size, line, private)
  local shown = canvas.show_secrets and shown_line(line) or private and masked_private_line(line) or masked_line(line)
  local attribute = add(item, F.ad_attr, range_of(canvas.tvb, canvas.offset + offset, size), shown)
  if canvas.is_visible then attribute:set_text(text.printable(shown)) end
end

-- A filter needs each attribute's text and not its place, which would cost as much again to add.
local function list_attributes(item, lines)
  local field, private = F.ad_attr, false
  for index = 1, #lines do
    local line = lines[index]
    local shown = not private and masked_lines[line]
    if shown then
      add(item, field, shown)
    elseif line == SECRET_MARKER then
      private = true
    else
      add(item, field, private and masked_private_line(line) or masked_line(line))
      private = false
    end
  end
end

local function draw_attributes(canvas, item, ad, offset)
  local lines, private = classad.lines(ad), false
  if not canvas.is_visible and not canvas.show_secrets then return list_attributes(item, lines) end
  for _, line in ipairs(lines) do
    local is_marker = line == SECRET_MARKER
    if not is_marker then draw_attribute(canvas, item, offset, #line + 1, line, private) end
    offset, private = offset + #line + 1, is_marker
  end
end

-- Senders before 8.7.3 give an ad's types after its attributes.
local function draw_trailer(canvas, item, ad, span)
  local start = 8 + #ad.text
  for index, value in ipairs({ ad.my_type, ad.target_type }) do
    if not UNTYPED[value] and not classad.expression(ad, TRAILER[index]) then
      draw_attribute(canvas, item, span.offset + start, span.size - start, TRAILER[index] .. ' = "' .. value .. '"')
    end
  end
end

local function type_of(ad)
  return classad.string(ad, "MyType") or (not UNTYPED[ad.my_type] and ad.my_type)
end

local function name_of(ad)
  return classad.string(ad, "Name")
end

-- Returns the words that it adds to the ad's label.
local function draw_identity(canvas, item, span, field, look_up)
  local value = is_wanted(item, field) and look_up(span.value)
  if not value then return "" end
  place(canvas, item, field, span.offset, span.size, text.safe(value)):set_generated()
  return " " .. text.safe(value)
end

local function draw_ad(canvas, span)
  local ad, item = span.value, place(canvas, canvas.tree, F.ad, span.offset, span.size) or canvas.tree
  local identity = draw_identity(canvas, item, span, F.ad_type, type_of)
    .. draw_identity(canvas, item, span, F.ad_name, name_of)
  if canvas.is_visible then
    local role = span.field.name ~= "ad" and " (" .. span.field.name .. ")" or ""
    local count = ad.count .. (ad.count == 1 and " attribute" or " attributes")
    item:set_text("ClassAd" .. role .. ":" .. identity .. (identity ~= "" and ", " or " ") .. count)
  end
  if is_wanted(item, F.ad_attr) then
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
  return text.printable(secrets.mask_field(span.field, value, fields))
end

local function draw_value(canvas, span, fields, found)
  local tree, offset, size, declaration = canvas.tree, span.offset, span.size, registry.values[span.field.name]
  local field = span.field.name == "call" and F.call or declaration.field
  if not is_wanted(tree, field) then return end
  if span.field.name == "call" then
    place(canvas, tree, field, offset, size, found.name):append_text(" (" .. span.value .. ")")
  elseif declaration.is_text then
    place(canvas, tree, field, offset, size, shown_value(canvas, span, fields))
  elseif span.kind == "real" then
    place(canvas, tree, field, offset, size, span.value)
  else
    place(canvas, tree, field, offset, size)
  end
end

-- Reading a message to its end visits every attribute, so it is done only for a tree or a filter that would show it.
function contents.are_wanted(tree, found, keyed)
  for _, field in ipairs(found.fields) do
    local declaration = registry.values[field.name]
    if declaration and is_wanted(tree, declaration.field) then return true end
  end
  return is_wanted(tree, F.ad) or is_wanted(tree, F.ad_name) or is_wanted(tree, F.ad_type) or is_wanted(tree, F.ad_attr)
    or is_wanted(tree, F.call) or (keyed and is_wanted(tree, F.sealed))
end

-- `data` lies in `tvb` at `offset`. Returns false, and draws nothing, if it fits no layout: it may be secret.
function contents.draw(tree, tvb, offset, data, shape, keyed)
  local spans, size = {}, #data
  local found, fields, sealed = layout.read(shape, data, keyed, spans)
  if not found then return false end
  local canvas = {
    tvb = tvb, offset = offset, tree = tree, show_secrets = proto.prefs.show_secrets, is_visible = tree.visible,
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
  local rest = sealed and place(canvas, holder, F.sealed, sealed, size - sealed)
  if rest then rest:append_text(": " .. text.bytes(size - sealed)) end
  return true
end

return contents
