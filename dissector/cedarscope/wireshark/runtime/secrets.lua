-- Masks secrets as wire/secrets.py, wire/secret_names.py and protocol/masking.py do, and explain. A test holds the two
-- languages to the same results.

local declared = require("declared")
local remembering = require("remembering")

local find, gsub, lower, match, sub = string.find, string.gsub, string.lower, string.match, string.sub
local concat = table.concat

local secrets = {}

local HIDDEN, KEY_DIGITS, MIN_BEARER = declared.HIDDEN, 32, 16
local TRIVIAL_WORDS = { ['""'] = true, ["true"] = true, ["false"] = true, undefined = true }
local ARGUMENTS, AFTER_ARGUMENTS = " with arguments ", ": (errno="

local function has(text, part)
  return find(text, part, 1, true)
end

-- Where `part` last starts in `text`.
local function last_of(text, part)
  local at = has(text:reverse(), part:reverse())
  return at and #text - at - #part + 2
end

-- Names.

local function has_any(name, words)
  for word in pairs(words) do
    if find(name, word, 1, true) then return true end
  end
  return false
end

local function ends_with_any(name, endings)
  for ending in pairs(endings) do
    if sub(name, -#ending) == ending then return true end
  end
  return false
end

local function without_number(name)
  return match(name, "^.*%D") or ""
end

local is_private = remembering(function(name)
  local lowered = gsub(lower(name), "%-", "_")
  if has_any(lowered, declared.SECRET_PREFIXES) then return true end
  local joined = without_number((gsub(lowered, "_", "")))
  local found = has_any(joined, declared.SECRET_WORDS)
  for part in lowered:gmatch("[^_]+") do
    found = found or ends_with_any(without_number(part), declared.SECRET_ENDINGS)
  end
  return found and not ends_with_any(joined, declared.READABLE_ENDINGS)
end)

local function is_trivial(value)
  return find(value, "^%-?%d%d?%d?$") or find(value, "^%-?%d+%.%d+$") or find(value, "^{ *}$")
    or (#value < 10 and TRIVIAL_WORDS[lower(value)])
end

-- Keeps only the public part of each claim id in a value that is secret as a whole.
local function mask_secret(value)
  if value == "" then return value end
  local sessions = {}
  for first, after in value:gmatch("()<[^<>]*>()#") do
    local start, stop = sub(value, math.max(first - 6, 1), first - 1) == "admin_" and first - 6 or first, after
    while find(value, "^#%d+#", stop) do
      stop = match(value, "^#%d+()", stop)
    end
    sessions[#sessions + 1] = sub(value, start, stop) .. "..."
  end
  return sessions[1] and concat(sessions, " ") or HIDDEN
end

-- Free text.

local function mask_key(digits)
  return #digits >= KEY_DIGITS and "#..."
end

local function mask_keys(value)
  if has(value, "#") then value = gsub(gsub(value, "#%[[^%]#]*%](%x+)", mask_key), "#(%x+)", mask_key) end
  if has(value, "eyJ") then value = gsub(value, "%f[%w_-](eyJ[%w_-]+%.[%w_-]+)%.[%w_-]+", "%1....") end
  return value
end

-- Where the first user starts that has a colon after it, and no port.
local function start_of_login(text)
  for start, after in text:gmatch("()[%w_.%%+@-]+()") do
    if sub(text, after, after) == ":" and not find(text, "^%d+[/?,>]", after + 1) then return start end
  end
  return nil
end

local function mask_login(part, has_scheme)
  local stop = has_scheme and last_of(match(part, "^[^/]*"), "@")
  local start = stop and 1
  local last = last_of(sub(part, 1, (has(part, "@sha256:") or 0) - 1), "@")
  local login = last and start_of_login(sub(part, 1, last - 1))
  if login and not has(sub(part, 1, login - 1), "<") then start, stop = start or login, math.max(last, stop or 0) end
  if not start then return part end
  return sub(part, 1, start - 1) .. (has(sub(part, 1, stop), "?") and "...?..." or "..." .. sub(part, stop))
end

local function mask_logins(word)
  local parts, from = {}, 1
  repeat
    local scheme = find(word, "://", from, true)
    parts[#parts + 1] = mask_login(sub(word, from, (scheme or 0) - 1), from > 1)
    from = scheme and scheme + 3
  until not from
  return concat(parts, "://")
end

local function mask_query(url)
  return (gsub(url, "%?.+", "?..."))
end

local function mask_urls(value)
  if has(value, "@") and has(value, ":") then value = gsub(value, '[^%s"]+', mask_logins) end
  if has(value, "://") then value = gsub(value, '://[^%s"]*', mask_query) end
  return value
end

local function count(text, class)
  return select(2, gsub(text, class, ""))
end

-- Reads on from a first line of base64 that ends before `at`. Returns where the run ends, and its size if it is a blob.
local function read_blob(text, line, at)
  local size = #line
  while true do
    local more, after = match(text, "^\r?\n([%w+/]+)()", at)
    if not more then more, after = match(text, "^\\n([%w+/]+)()", at) end
    if not more then break end
    size, at = size + #more, after
  end
  local padding = #match(text, "^=*", at)
  at = at + padding
  local runs_on = find(text, "^%.?[%w_-]", at)
  if runs_on and padding == 0 then return at end
  local is_mixed = (4 * count(line, "%u") >= #line and 8 * count(line, "%l") >= #line)
    or (#line >= declared.SURE_BLOB and find(line, "%L"))
  local is_padded = (padding == 1 or padding == 2) and (size + padding) % 4 == 0 and not runs_on
  return at, (is_padded or (is_mixed and 12 * count(line, "/") < #line)) and math.floor(size * 3 / 4) or nil
end

local function mask_blobs(text)
  local parts, copied, at = {}, 1, 1
  while true do
    local start, stop = find(text, "[%w+/]+", at)
    if not start then return concat(parts) .. sub(text, copied) end
    at = stop + 1
    if at - start >= declared.MIN_BLOB and (start == 1 or not find(text, "^[_.-]", start - 1)) then
      local size
      at, size = read_blob(text, sub(text, start, stop), at)
      if size then
        parts[#parts + 1], copied = string.format("%s(%d bytes in base64)", sub(text, copied, start - 1), size), at
      end
    end
  end
end

local function mask_bearer(token)
  return #token >= MIN_BEARER and sub(token, 1, 3) ~= "eyJ" and "Bearer " .. HIDDEN
end

-- Where the value starts, if the name that ends before `at` is given one.
local function start_of_setting(text, name, at)
  return match(text, "^[\"']? *=[?!]= *()", at) or match(text, "^[\"']? *[=!]?= *()", at)
    or match(text, "^[\"'] *: *()", at)
    or (find(name, "^%-%-.") and not find(text, "^ +%-", at) and match(text, "^ +()", at))
end

local function mask_settings(text)
  local parts, copied, at = {}, 1, 1
  while true do
    local name, after = match(text, "([%w_-]+)()", at)
    if not name then return concat(parts) .. sub(text, copied) end
    local start = start_of_setting(text, name, after)
    at = start or after
    if start and is_private(name) then
      local quote = match(text, "^[\"']", start)
      start = quote and start + 1 or start
      local value = match(text, quote and "^[^" .. quote .. "]*" or "^%S*", start)
      at = start + #value
      if not is_trivial(value) then
        parts[#parts + 1], copied = sub(text, copied, start - 1) .. mask_secret(value), at
      end
    end
  end
end

local function mask_text(value)
  value = mask_urls(mask_keys(value))
  if #value >= declared.MIN_BLOB then value = mask_blobs(value) end
  local _, stop = has(value, ARGUMENTS)
  if stop then
    local arguments = sub(value, stop + 1)
    value = sub(value, 1, stop) .. HIDDEN .. sub(arguments, last_of(arguments, AFTER_ARGUMENTS) or #arguments + 1)
  end
  if has(value, "Authorization: ") then value = gsub(value, "(Authorization: )[^\"'\n]+", "%1" .. HIDDEN) end
  if has(value, "Bearer ") then value = gsub(value, "Bearer ([%w_.~+/=-]+)", mask_bearer) end
  return (find(value, "[=:]") or has(value, "--")) and mask_settings(value) or value
end

-- ClassAd expressions.

-- Where the string that opens at `at` ends. One that never closes runs to the end.
local function closing_quote(expression, at)
  repeat
    at = find(expression, '"', at + 1, true)
  until not at or sub(expression, at - 1, at - 1) ~= "\\"
  return at or #expression
end

local function unquoted(literal)
  return (gsub(sub(literal, 2, #literal > 1 and sub(literal, -1) == '"' and -2 or -1), '\\"', '"'))
end

local function mask_string(literal)
  local value = unquoted(literal)
  local masked = mask_text(value)
  return masked == value and literal or '"' .. gsub(masked, '"', '\\"') .. '"'
end

-- The value of a nested ad's attribute, which starts at `start`.
local function nested_value(expression, start)
  local depth, at = 0, start
  while true do
    local place, _, symbol = find(expression, '(["%[%]{}();])', at)
    if not place or (depth == 0 and find(symbol, "[;%]})]")) then
      return match(sub(expression, start, (place or 0) - 1), "^.*[^ ]") or ""
    end
    depth = depth + (find(symbol, "[%[{(]") and 1 or find(symbol, "[%]})]") and -1 or 0)
    at = (symbol == '"' and closing_quote(expression, place) or place) + 1
  end
end

local function mask_clause(parts, strings, names_secret)
  for _, index in ipairs(strings) do
    parts[index] = names_secret and '"' .. mask_secret(sub(parts[index], 2, -2)) .. '"' or mask_string(parts[index])
  end
end

local function mask_expression(expression)
  if not find(expression, '["%[]') then return mask_urls(mask_keys(expression)) end
  local parts, strings, names_secret, at = {}, {}, false, 1
  while true do
    local start = find(expression, '[%w_"&|;]', at)
    if not start then break end
    local name = match(expression, "^[%w_]+", start)
    local token = name or match(expression, "^&&", start) or match(expression, "^||", start)
      or sub(expression, start, start)
    if token == '"' then token = sub(expression, start, closing_quote(expression, start)) end
    parts[#parts + 1] = sub(expression, at, start - 1)
    parts[#parts + 1], at = token, start + #token
    local assignment = name and not find(expression, "^'?%s*=[=?!]", at) and match(expression, "^'?%s*=%s*", at)
    if token == "&&" or token == "||" or token == ";" then
      mask_clause(parts, strings, names_secret)
      strings, names_secret = {}, false
    elseif sub(token, 1, 1) == '"' then
      strings[#strings + 1] = #parts
    elseif assignment and (is_private(name) or declared.SERVER_ATTRIBUTES[lower(name)]) then
      local value = nested_value(expression, at + #assignment)
      parts[#parts + 1], at = assignment .. secrets.mask_attribute(name, value), at + #assignment + #value
    elseif name and not assignment and is_private(name) then
      names_secret = true
    end
  end
  mask_clause(parts, strings, names_secret)
  return mask_keys(concat(parts) .. sub(expression, at))
end

local function mask_server(expression)
  local value = match(expression, '^"(.*)"$') or expression
  local at = last_of(value, "@")
  local server = sub(value, (at or 0) + 1)
  local host = gsub(server, ":%d+$", "")
  local is_plain = find(host, "^[%w_.-]*$") or find(host, "^%[[%x:.]*%]$")
  return '"' .. (at and "...@" or "") .. (is_plain and server or HIDDEN) .. '"'
end

function secrets.mask_attribute(name, expression, private)
  if is_trivial(expression) then return expression end
  if private or is_private(name) then return '"' .. mask_secret(expression) .. '"' end
  return declared.SERVER_ATTRIBUTES[lower(name)] and mask_server(expression) or mask_expression(expression)
end

-- A message's string fields.

local function attribute_of(field, fields)
  return field.name == "value" and fields.name or ""
end

function secrets.is_secret_field(field, value, fields)
  return field.kind ~= "str" or (field.name == "value" and not is_trivial(value) and is_private(fields.name or ""))
end

function secrets.mask_field(field, value, fields)
  if secrets.is_secret_field(field, value, fields) then return mask_secret(value) end
  if not declared.EXPRESSION_FIELDS[field.name] then return mask_text(value) end
  return secrets.mask_attribute(attribute_of(field, fields), value)
end

secrets.mask_text = mask_text

return secrets
