local from, to, limit = take('<I4c0I4c0d')
local found = {}
while #found < limit do
  local names = call('ZRANGE', P .. 'documents', from, to, 'BYLEX', 'LIMIT', 0, limit - #found)
  if #names == 0 then break end
  for _, name in ipairs(names) do
    local raw = call('GET', P .. 'd:' .. name)
    local expires = raw and struct.unpack('<d', raw)
    if raw and (expires == 0 or expires > now()) then found[#found + 1] = { name, raw } end
    from = '(' .. name
  end
end
return found
