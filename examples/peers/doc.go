// Package peers measures jinn against other libraries. It is a module of its
// own, so that jinn does not depend on them.
//
//	go test -bench . -benchtime 5x
package peers
