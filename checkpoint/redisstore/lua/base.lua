-- Every script starts here. KEYS[1] is the prefix of its partition's keys, which
-- all share one Cluster slot. Times are microseconds on the server's clock.
local call, P = redis.call, KEYS[1]

-- A script refuses with one of these; reply.go has the same list.
local NOT_FOUND, BUSY, FENCED, CONFLICT, INBOX_FULL, EXISTS = -1, -2, -3, -4, -5, -6

local clock
local function now()
  if not clock then
    local time = call('TIME')
    clock = time[1] * 1000000 + time[2]
  end
  return clock
end

-- take reads the next values from ARGV[2], which args.go packed.
local offset = 1
local function advance(...)
  offset = select(-1, ...)
  return ...
end
local function take(format)
  return advance(struct.unpack(format, ARGV[2], offset))
end

-- large returns the next argument after those. Lua hashes every byte of each
-- string that it makes, so large values travel apart and are never joined.
local slot = 2
local function large()
  slot = slot + 1
  return ARGV[slot]
end
