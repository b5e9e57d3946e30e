-- Has Lua's collector free what frames leave behind while it is still in the processor's cache.
--
-- Wireshark makes a Lua object, with a finalizer, for each item and each call of a dissector. Left alone, the collector
-- falls far behind these, and freeing them then costs more than making them.
--
-- Lua 5.4 can free young objects alone. It rescans each old table that has changed, so large maps are split into
-- buckets. Whatever is assigned to a module's upvalue counts as old at once, so passing values belong in a table.
-- Earlier versions get frequent full rounds, which are quick as long as the heap is small (see archive.lua).

local byte = string.byte

local heap = {}

local CAN_FREE_YOUNG = _VERSION == "Lua 5.4"
local GROWTH = 1.6 -- of the heap between full rounds; the collector would start its own, slower one at 2

local threshold = 0 -- kilobytes

function heap.reset()
  if CAN_FREE_YOUNG then collectgarbage("generational") end
  collectgarbage()
  threshold = 0
end

-- Call between frames.
function heap.tidy()
  if CAN_FREE_YOUNG or collectgarbage("count") < threshold then return end
  collectgarbage()
  threshold = GROWTH * collectgarbage("count")
end

-- A map from strings that vary in their last four bytes.
function heap.bucketed_map()
  local buckets, map = {}, {}
  function map.get(key)
    local a, b, c, d = byte(key, -4, -1)
    local bucket = buckets[d and a + b + c + d or 0]
    return bucket and bucket[key]
  end
  function map.set(key, value)
    local a, b, c, d = byte(key, -4, -1)
    local index = d and a + b + c + d or 0
    buckets[index] = buckets[index] or {}
    buckets[index][key] = value
  end
  return map
end

return heap
