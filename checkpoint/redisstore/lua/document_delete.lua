sweep()
dropDocument(subject)
return 0
