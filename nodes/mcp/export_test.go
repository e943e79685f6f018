package mcp

var CloseIdleConnections = pool.CloseIdleConnections
