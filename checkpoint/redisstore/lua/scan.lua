local key, from = take('<I4c0I4c0')
return call('ZSCAN', P .. key, from, 'COUNT', 256)
