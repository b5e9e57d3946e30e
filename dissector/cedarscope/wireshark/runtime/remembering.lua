-- Most text recurs from message to message, and masking it costs more than drawing it.

local MAX_REMEMBERED = 4096

-- Returns a function like `convert`, which takes one value and never gives nil, that remembers its recent results.
-- Also returns the table of results, for a loop in which a call would cost too much.
return function(convert)
  local known, count = {}, 0
  return function(value)
    local converted = known[value]
    if converted == nil then
      if count >= MAX_REMEMBERED then
        for old in pairs(known) do known[old] = nil end
        count = 0
      end
      converted = convert(value)
      known[value], count = converted, count + 1
    end
    return converted
  end, known
end
