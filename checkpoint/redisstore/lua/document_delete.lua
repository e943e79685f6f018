sweep()
dropDocument(ARGV[1])
return 0
