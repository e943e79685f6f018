local ttl = take('<d')
local t = open(ARGV[1]) or create(ARGV[1], now(), take('<I4c0I4c0I4c0'))
if not free(t) then return BUSY end
local taken = lease(t, ttl)
save(t)
return taken
