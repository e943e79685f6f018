local ttl, limit, count = take('<ddd')
local queues = {}
for i = 1, count do
  queues[i] = P .. 'w:' .. take('<I4c0')
end
if call('EXISTS', P .. 'expiry', unpack(queues)) == 0 then return {} end

sweep()
local due = {}
for _, queue in ipairs(queues) do
  local range = call('ZRANGE', queue, 0, now(), 'BYSCORE', 'LIMIT', 0, limit, 'WITHSCORES')
  for i = 1, #range, 2 do
    due[#due + 1] = { queue = queue, member = range[i], since = tonumber(range[i + 1]) }
  end
end
table.sort(due, function(a, b) return a.since < b.since end)

local work = {}
for i = 1, math.min(limit, #due) do
  local member = due[i].member
  local t = open(string.sub(member, 1, 32))
  if not t then -- its keys were removed by hand
    call('ZREM', due[i].queue, member)
  else
    local claimed = { call('HGET', t.key, 'k') }
    if #member == 32 then
      claimed[2], claimed[3] = 0, lease(t, ttl)
    else
      local c = cursor(t, string.sub(member, 34))
      c.token, c.hold = issue(t), now() + ttl
      putCursor(t, c)
      claimed[2], claimed[3] = c.token, { c.name, call('HGET', t.key, 'u' .. c.name) }
    end
    save(t)
    work[#work + 1] = claimed
  end
end
return work
