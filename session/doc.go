// Package session runs durable agent sessions over the tool layer.
//
//	s, err := rt.NewSession(ctx)
//	...
//	out, err := s.Resume(ctx, session.Request{
//		Text:    "Make the failing test pass.",
//		Require: []session.Check{session.CommandPasses("go test ./...")},
//	})
//
// A session is a log of typed events in a [Store]. Its state is a fold over
// that log, and each model request is derived from the state. A call is
// durable before it starts, so a crash never leads to a blind repeat, and a
// goal is completed only when the runtime itself has seen the evidence.
package session
