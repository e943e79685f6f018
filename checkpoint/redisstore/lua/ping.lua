-- Redis refuses to start a script that may write when it cannot take writes.
return 0
