return call('HKEYS', P .. 'meta')
