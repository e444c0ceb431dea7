package classify

import "fmt"

// Class says what an exit status means.
type Class string

// The classes of exit status.
const (
	Success         Class = "success"
	ExpectedNonzero Class = "expected_nonzero"
	Error           Class = "error"
	Timeout         Class = "timeout"
	Signal          Class = "signal"
)

// Outcome is the meaning of an exit status and the reason for it.
type Outcome struct {
	Class  Class
	Reason string
}

// Exit explains the status that bash -c returned for command.
func Exit(_ string, status int) Outcome {
	switch {
	case status == 0:
		return Outcome{Success, "the command completed"}
	case status < 0 || status > 128 && status <= 192:
		return Outcome{Signal, "ended by a signal"}
	}
	return Outcome{Error, fmt.Sprintf("exit status %d", status)}
}
