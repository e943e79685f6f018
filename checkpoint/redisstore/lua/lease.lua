-- create makes the thread whose key was taken from the arguments.
local function create(id, active, key, agent, owner)
  local meta = call('HMGET', P .. 'meta', 'floor', 'a:' .. agent)
  if not meta[2] then call('HSET', P .. 'meta', 'a:' .. agent, '') end
  local t = parse(id, struct.pack(STATE, 0, 0, 0, 0, 0, 0, 0, 0, 0, meta[1] or 0, 0, 0, #agent, agent, #owner, owner))
  set(t, 'k', key)
  touch(t, active)
  return t
end

-- Tokens follow the clock, so a promoted replica that never saw the last ones
-- does not give them out again.
local function issue(t)
  t.issued = math.max(t.issued + 1, now())
  return t.issued
end

local function free(t)
  return t.holder == 0 or t.due <= now()
end

local function inbox(t)
  local letters = {}
  for number in string.gmatch(t.inbox, '%d+') do
    letters[#letters + 1] = call('HGET', t.key, 'l' .. number)
  end
  return letters
end

local function lease(t, ttl)
  schedule(t, issue(t), now() + ttl)
  return { t.holder, t.head, t.headToken, inbox(t) }
end

local function putLetter(t, number, at, data)
  local name = string.format('%d', number)
  set(t, 'l' .. name, struct.pack('<dd', number, at) .. data)
  t.unread, t.inbox = t.unread + 1, t.inbox .. name .. ','
end
