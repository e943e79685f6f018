-- Every script starts here. KEYS[1] is the prefix of its partition's keys, which
-- all share one Cluster slot. Times are microseconds on the server's clock.
local call, P = redis.call, KEYS[1]

-- An operation refuses with one of these; reply.go has the same list.
local NOT_FOUND, BUSY, FENCED, CONFLICT, INBOX_FULL, EXISTS = -1, -2, -3, -4, -5, -6

local clock
local function now()
  if not clock then
    local time = call('TIME')
    clock = time[1] * 1000000 + time[2]
  end
  return clock
end

-- The arguments of the operation under way, which batch.lua sets: its subject,
-- such as a thread's ID, the values that args.go packed, and the large ones.
local subject, packed, offset, slot

local function advance(...)
  offset = select(-1, ...)
  return ...
end

-- take returns the next packed values.
local function take(format)
  return advance(struct.unpack(format, packed, offset))
end

-- large returns the next large value. Lua hashes every byte of each string that
-- it makes, so these travel apart and are not joined to anything.
local function large()
  slot = slot + 1
  return ARGV[slot]
end
