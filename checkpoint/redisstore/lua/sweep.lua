-- A document is a string, named in the sorted set "documents" and, if it
-- expires, in "expiry". Redis's own expiry would expose it to eviction.
local function dropDocument(name)
  call('UNLINK', P .. 'd:' .. name)
  call('ZREM', P .. 'documents', name)
  call('ZREM', P .. 'expiry', name)
end

local function sweep()
  for _, name in ipairs(call('ZRANGE', P .. 'expiry', 0, now(), 'BYSCORE', 'LIMIT', 0, 128)) do
    dropDocument(name)
  end
end
