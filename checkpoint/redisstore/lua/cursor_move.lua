local name, token, to, part, failures, hold, finish = take('<I4c0dddddB')
local t = open(subject)
local c = t and cursor(t, name)
if not c or c.token == 0 or c.token ~= token then return FENCED end
c.at, c.part, c.failures, c.finished = math.max(c.at, math.min(to, t.head)), part, failures, math.max(c.finished, finish)
c.hold = hold > 0 and now() + hold or 0
if putCursor(t, c) then signal(t) end
save(t)
return 0
