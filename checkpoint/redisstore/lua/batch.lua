-- Every script ends here, and runs its operation once for each caller that
-- shares the round trip. Packed values end with the count of large ones. A lone
-- caller gets its result bare.
local results, first = {}, 1
while ARGV[first] do
  subject, packed, offset, slot = ARGV[first], ARGV[first + 1], 1, first + 1
  first = first + 2 + struct.unpack('<I4', packed, #packed - 3)
  local ok, result = pcall(operation)
  if not ok and type(result) ~= 'table' then result = { err = tostring(result) } end
  results[#results + 1] = result
end
return #results == 1 and results[1] or results
