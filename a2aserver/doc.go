// Package a2aserver serves compiled graphs as agents over the A2A protocol.
//
// An [Agent] says how messages become a graph's input and its state an answer.
// A [Server] puts any number of agents behind JSON-RPC (A2A 1.0 and 0.3),
// HTTP+JSON and gRPC, and keeps every task in a store that replicas may share.
//
// Most programs hand their agents to package cli, which adds flags, stores and
// signals. Use this package directly to put agents inside a server of your own.
package a2aserver
