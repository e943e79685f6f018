-- A cell's places are its rank and then the indexes that list it, as texts.
local function places(packed)
  local indexes, rank, at = {}, nil, 1
  while at <= #packed do
    local text
    text, at = struct.unpack('<I4c0', packed, at)
    if rank then indexes[text] = true else rank = text end
  end
  return rank, indexes
end

local function reindex(t, name, old, new)
  local member = t.id .. name
  local oldRank, was = places(old)
  local rank, is = places(new)
  for index in pairs(was) do
    if not is[index] then call('ZREM', P .. 'x:' .. index, member) end
  end
  for index in pairs(is) do
    if rank ~= oldRank or not was[index] then call('ZADD', P .. 'x:' .. index, rank, member) end
  end
end

-- putCells takes cells from the arguments. A fresh thread has no old ones.
local function putCells(t, count, fresh)
  for _ = 1, count do
    local name, keep, new, value = take('<I4c0BI4c0I4c0')
    local old = not fresh and call('HGET', t.key, 'x' .. name) or ''
    if old ~= new then reindex(t, name, old, new) end
    if keep == 0 then
      call('HDEL', t.key, 'c' .. name, 'x' .. name)
    else
      set(t, 'c' .. name, value)
      if old ~= new then set(t, 'x' .. name, new) end
    end
  end
end
