// Package agenttest tests agents with no key and no network: a scripted model,
// and a real server inside the test's process.
//
//	server := agenttest.Serve(t, agent)
//	chat := server.Chat()
//	question := chat.Send("how much is 100 USD?").Text()
//	server.Restart()
//	answer := chat.Send("in GBP").Text()
package agenttest
