-- Returns a total and the first entries after a place in some sorted sets, each
-- with one field of its thread: a cell's value, or the key.
local field, limit, low, high, rank, member, count = take('<I4c0dI4c0I4c0I4c0I4c0d')

-- Lua's own comparison follows the server's locale; sorted sets go by bytes.
local function below(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = string.byte(a, i), string.byte(b, i)
    if x ~= y then return x < y end
  end
  return #a < #b
end

local total, found = 0, {}
for _ = 1, count do
  local key = P .. take('<I4c0')
  total = total + call('ZCOUNT', key, low, high)
  -- Search among the members of the same rank, however many there are.
  local first, past = call('ZCOUNT', key, '(' .. rank, '+inf'), call('ZCOUNT', key, rank, '+inf')
  while first < past do
    local middle = math.floor((first + past) / 2)
    if below(call('ZRANGE', key, middle, middle, 'REV')[1], member) then past = middle else first = middle + 1 end
  end
  local last = math.min(first + limit + 1, call('ZCOUNT', key, low, '+inf')) - 1
  local range = first <= last and call('ZRANGE', key, first, last, 'REV', 'WITHSCORES') or {}
  for i = 1, #range, 2 do
    found[#found + 1] = { tonumber(range[i + 1]), range[i] }
  end
end

if count > 1 then
  table.sort(found, function(a, b) return a[1] > b[1] or a[1] == b[1] and below(b[2], a[2]) end)
end
local page = {}
for i = 1, math.min(limit + 1, #found) do
  local entry = found[i]
  entry[3] = i <= limit and call('HGET', P .. 't:' .. string.sub(entry[2], 1, 32), field .. string.sub(entry[2], 33))
  page[i] = entry
end
return { total, page }
