-- create makes the thread whose key was taken from the arguments.
local function create(id, active, key, agent, owner)
  local meta = call('HMGET', P .. 'meta', 'floor', 'a:' .. agent)
  if not meta[2] then call('HSET', P .. 'meta', 'a:' .. agent, '') end
  local t = thread(id, 0, 0, 0, 0, 0, 0, 0, 0, 0, tonumber(meta[1] or 0), 0, 0, agent, owner, '')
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
  if t.unread == 0 then return letters end
  for number, at in string.gmatch(t.inbox, '(%d+)@(%d+)') do
    letters[#letters + 1] = { tonumber(number), tonumber(at), call('HGET', t.key, 'l' .. number) }
  end
  return letters
end

local function lease(t, ttl)
  schedule(t, issue(t), now() + ttl)
  return { t.holder, t.head, t.headToken, inbox(t) }
end

local function putLetter(t, number, at, data)
  set(t, string.format('l%d', number), data)
  t.unread, t.inbox = t.unread + 1, t.inbox .. string.format('%d@%d,', number, at)
end
