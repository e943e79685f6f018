local ttl = take('<d')
local t = open(subject) or create(subject, now(), take('<I4c0I4c0I4c0'))
if not free(t) then return BUSY end
local taken = lease(t, ttl)
save(t)
return taken
