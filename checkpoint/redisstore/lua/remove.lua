local function remove(t)
  for _, field in ipairs(call('HKEYS', t.key)) do
    if string.sub(field, 1, 1) == 'x' then reindex(t, string.sub(field, 2), call('HGET', t.key, field), '') end
  end
  for _, c in ipairs(unfinished(t)) do
    c.finished = 1
    listCursor(t, c)
  end
  schedule(t, 0, 0)
  local byAgent, byOwner = listings(t)
  call('ZREM', byAgent, t.id)
  call('ZREM', byOwner, t.id)
  if call('EXISTS', byAgent) == 0 then call('HDEL', P .. 'meta', 'a:' .. t.agent) end
  -- New threads start above this token, even if the clock steps back.
  if t.issued > tonumber(call('HGET', P .. 'meta', 'floor') or 0) then call('HSET', P .. 'meta', 'floor', t.issued) end
  call('UNLINK', t.key, P .. 'l:' .. t.id, P .. 'n:' .. t.id, P .. 'u:' .. t.id)
end
