-- Most appends only add records, and this is all that they need. The state
-- starts with the four numbers that they change, and so do their packed values.
-- It returns the count of unread letters, or nothing for any other append.
local PLAIN = 52
local function plain(id, packed, entry, records)
  if #packed ~= PLAIN then return end
  local call, key = redis.call, KEYS[1] .. 't:' .. id
  local state = call('HGET', key, 's')
  if not state then return end
  local after, token = struct.unpack('<dd', packed, 33)
  local head, _, _, _, holder, cursors, unread = struct.unpack('<ddddddd', state)
  if holder ~= token or head ~= after or cursors > 0 then return end
  call('XADD', KEYS[1] .. 'l:' .. id, entry, 'r', records)
  call('HSET', key, 's', string.sub(packed, 1, 32) .. string.sub(state, 33))
  call('SPUBLISH', key, '')
  return unread
end

-- A lone one ends before the cost of defining what the others need.
if #ARGV == 4 then
  local unread = plain(unpack(ARGV))
  if unread then return unread end
end
