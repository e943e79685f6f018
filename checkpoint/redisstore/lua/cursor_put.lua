local t = open(subject)
if not t then return NOT_FOUND end
putCursors(t, 1)
save(t)
return 0
