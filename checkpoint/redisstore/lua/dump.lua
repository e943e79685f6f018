local t = open(subject)
if not t then return NOT_FOUND end
return { t.head, t.headToken, t.trimmed, t.active, t.holder, t.due, t.letters, inbox(t),
  call('XRANGE', P .. 'l:' .. t.id, '-', '+'), call('HGETALL', t.key) }
