local name = take('<I4c0')
local t = open(subject)
local c = t and cursor(t, name)
if not c then return 0 end
c.finished = 1
putCursor(t, c)
call('HDEL', t.key, 'u' .. name)
call('ZREM', P .. 'n:' .. t.id, name)
save(t)
return 0
