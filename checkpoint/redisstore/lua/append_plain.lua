-- Most appends only add records. They end here, before the cost of defining the
-- functions that the general case needs. The state starts with the four numbers
-- that such an append changes, and ARGV[2] ends with their new values.
if #ARGV[2] == 48 then
  local call, key = redis.call, KEYS[1] .. 't:' .. ARGV[1]
  local state = call('HGET', key, 's')
  if state then
    local after, token = struct.unpack('<dd', ARGV[2])
    local head, _, _, _, holder, cursors, unread = struct.unpack('<ddddddd', state)
    if holder == token and head == after and cursors == 0 then
      call('XADD', KEYS[1] .. 'l:' .. ARGV[1], ARGV[3], 'r', ARGV[4])
      call('HSET', key, 's', string.sub(ARGV[2], 17) .. string.sub(state, 33))
      call('SPUBLISH', key, '')
      return unread
    end
  end
end
