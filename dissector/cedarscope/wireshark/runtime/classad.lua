-- Looks attributes up in an ad without taking it apart. An ad is {text, first}: its lines, from an offset in a string.
-- One that was read to its end also has their `line_count`.

local byte, find, sub = string.byte, string.find, string.sub

local classad = {}

local BATCH = 1024 -- Lua's stack cannot hold the lines of the largest ad
local STRINGS = string.rep("s", BATCH)

local needles = setmetatable({}, { __index = function(known, name)
  known[name] = name .. " = "
  return known[name]
end })

function classad.expression(ad, name)
  if not ad then return nil end
  local text, from, needle = ad.text, ad.first, needles[name]
  while true do
    local start, stop = find(text, needle, from, true)
    if not start then return nil end
    if start == ad.first or byte(text, start - 1) == 0 then
      return sub(text, stop + 1, (find(text, "\0", stop, true) or 0) - 1)
    end
    from = stop
  end
end

-- Lists the lines of an ad that was read to its end. Struct splits them in one call, far faster than a pattern.
function classad.lines(ad)
  local lines = { Struct.unpack(sub(STRINGS, 1, ad.line_count), ad.text) }
  local at = table.remove(lines)
  while #lines < ad.line_count do
    local more = { Struct.unpack(sub(STRINGS, 1, ad.line_count - #lines), ad.text, at) }
    at = table.remove(more)
    for _, line in ipairs(more) do lines[#lines + 1] = line end
  end
  return lines
end

function classad.unquoted(expression)
  if not expression or #expression < 2 or byte(expression) ~= 34 or byte(expression, -1) ~= 34 then return nil end
  local body = sub(expression, 2, -2)
  return find(body, '\\"', 1, true) and (body:gsub('\\"', '"')) or body
end

function classad.string(ad, name)
  return classad.unquoted(classad.expression(ad, name))
end

function classad.integer(ad, name)
  local expression = classad.expression(ad, name)
  return expression and #expression < 16 and find(expression, "^-?%d+$") and tonumber(expression) or nil
end

function classad.is_true(ad, name)
  local expression = classad.expression(ad, name)
  return expression == "true" or expression == "TRUE" or expression == "1"
end

return classad
