local after, limit, withInbox, withCursors, from, to, count = take('<ddBBI4c0I4c0d')
local key = P .. 't:' .. subject
local found = call('HMGET', key, 's', 'k')
local t = parse(subject, found[1])
if not t then return NOT_FOUND end

after = math.max(after, t.trimmed)
local upTo, entries = math.min(after + limit, t.head), {}
if after < upTo then
  local log = P .. 'l:' .. t.id
  entries = call('XRANGE', log, after + 1, upTo)
  -- The last record wanted may lie inside an entry that ends later.
  if #entries == 0 or tonumber(string.match(entries[#entries][1], '%d+')) < upTo then
    entries[#entries + 1] = call('XRANGE', log, upTo, '+', 'COUNT', 1)[1]
  end
end

local cells, cursors = {}, {}
for i = 1, count do
  cells[i] = call('HGET', key, 'c' .. take('<I4c0'))
end
if withCursors == 1 then
  for i, name in ipairs(call('ZRANGE', P .. 'n:' .. t.id, from, to, 'BYLEX')) do
    cursors[i] = { name, call('HGET', key, 'u' .. name) }
  end
end
return { found[2], t.head, t.headToken, t.holder, after, upTo, entries, cells, withInbox == 1 and inbox(t) or {}, cursors }
