-- Returns the format and the number of partitions, which the first Open sets.
local format, partitions = take('<I4c0I4c0')
call('SPUBLISH', P .. 'ping', '') -- fails now, not inside an append, if channels are denied
call('HSETNX', P .. 'meta', 'format', format)
call('HSETNX', P .. 'meta', 'partitions', partitions)
return call('HMGET', P .. 'meta', 'format', 'partitions')
