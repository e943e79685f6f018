-- A thread is a hash and a stream. The first letter of a field says what it is:
--   s state, k key, l letter, o retry mark, c cell, x a cell's indexes, u cursor.
-- The state ends with the unread letters' numbers and positions, as in "4@9,5@9,".
local STATE = '<ddddddddddddI4c0I4c0s'

local function thread(id, head, headToken, last, sum, holder, cursors, unread, trimmed, active, issued, due, letters, agent, owner, inbox)
  return {
    id = id, key = P .. 't:' .. id, agent = agent, owner = owner, active = active,
    head = head, headToken = headToken, trimmed = trimmed,
    last = last, sum = sum, -- who made the latest append, and its fingerprint
    holder = holder, issued = issued, -- the lease's token, or 0, and the last one given out
    due = due, -- when the lease lapses, or else when Claim offers the thread
    cursors = cursors, -- how many are unfinished
    letters = letters, unread = unread, inbox = inbox,
  }
end

local function parse(id, state)
  return state and thread(id, struct.unpack(STATE, state))
end

local function open(id)
  return parse(id, call('HGET', P .. 't:' .. id, 's'))
end

-- set gathers fields for one HSET, which save sends.
local fields, filled, filling = {}, 0, nil
local function set(t, field, value)
  if filling ~= t then filled, filling = 0, t end -- an operation that failed may have left some
  fields[filled + 1], fields[filled + 2], filled = field, value, filled + 2
  if field == 's' or filled > 1000 then
    call('HSET', t.key, unpack(fields, 1, filled))
    filled = 0
  end
end

local function save(t)
  set(t, 's', struct.pack(STATE, t.head, t.headToken, t.last, t.sum, t.holder, t.cursors, t.unread,
    t.trimmed, t.active, t.issued, t.due, t.letters, #t.agent, t.agent, #t.owner, t.owner, t.inbox))
end

local function schedule(t, holder, due)
  t.holder, t.due = holder, due
  if due == 0 then
    call('ZREM', P .. 'w:' .. t.agent, t.id)
  else
    call('ZADD', P .. 'w:' .. t.agent, string.format('%d', due), t.id)
  end
end

-- listings returns the two sorted sets that list the thread by its activity.
local function listings(t)
  return P .. 'a:' .. t.agent, P .. 'o:' .. t.agent .. ':' .. t.owner
end

local function touch(t, active)
  local byAgent, byOwner = listings(t)
  local score = string.format('%d', active)
  call('ZADD', byAgent, score, t.id)
  call('ZADD', byOwner, score, t.id)
  t.active = active
end

local function signal(t)
  call('SPUBLISH', P .. 'signal', t.id)
end
