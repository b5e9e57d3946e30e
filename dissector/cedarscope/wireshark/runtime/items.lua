-- Adds items to a tree. A filter's tree is never seen, and needs only the fields that the filter names. Asking costs
-- far less than adding, so each function asks first, and adds nothing for a field that is not wanted.

local add, range_of, is_wanted = TreeItem.add, Tvb.range, TreeItem.referenced

local items = { is_wanted = is_wanted }

-- A field that has bytes of its own. Without a value, Wireshark reads it from them.
function items.place(parent, field, tvb, offset, size, ...)
  return is_wanted(parent, field) and add(parent, field, range_of(tvb, offset, size), ...) or nil
end

-- A field that is inferred, if it has a value. `convert` makes that fit for the field.
function items.infer(parent, field, value, convert)
  if value and is_wanted(parent, field) then add(parent, field, convert and convert(value) or value):set_generated() end
end

return items
