if open(subject) then return EXISTS end
local head, headToken, trimmed, active, leased, due, letters, entries, unread, marks, cells, cursors = take('<ddddBddddddd')
local t = create(subject, active, take('<I4c0I4c0I4c0'))
t.head, t.headToken, t.trimmed, t.letters, t.issued = head, headToken, trimmed, letters, math.max(t.issued, headToken)
for _ = 1, entries do
  local id, records = take('<I4c0I4c0')
  call('XADD', P .. 'l:' .. t.id, id, 'r', records)
end
for _ = 1, unread do
  putLetter(t, take('<ddI4c0'))
end
for _ = 1, marks do
  local once, answer = take('<I4c0I4c0')
  set(t, 'o' .. once, answer)
end
putCells(t, cells, true)
putCursors(t, cursors)
if leased == 1 then schedule(t, issue(t), now()) else schedule(t, 0, due) end
save(t)
return 0
