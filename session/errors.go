package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jinn/jinn/provider"
)

// A Reason is the stable code for why a run ended. It is also an error, so
// that errors.Is(err, session.ErrBusy) works.
type Reason string

// Error returns the code.
func (r Reason) Error() string { return string(r) }

// ReasonCompleted is the reason of every successful run.
const ReasonCompleted Reason = "completed"

// Reasons that pause a goal. Resume carries on from there.
const (
	ErrMissingEvidence  Reason = "missing_evidence"    // the model claimed what the runtime could not confirm
	ErrEmptyAnswer      Reason = "empty_answer"        // the model gave no usable answer
	ErrInvalidAnswer    Reason = "invalid_answer"      // the answer does not fit Request.Answer
	ErrMaxSteps         Reason = "max_steps_reached"   // Budget.Steps ran out
	ErrMaxTokens        Reason = "max_tokens_reached"  // Budget.Tokens ran out
	ErrMaxTime          Reason = "max_time_reached"    // Budget.Time ran out
	ErrApprovalRequired Reason = "approval_required"   // a call waits for Session.Approve
	ErrInterrupted      Reason = "interrupted"         // the context ended, or the Runtime was closed
	ErrCanceled         Reason = "canceled"            // a cancel message came through the inbox
	ErrLoop             Reason = "loop_detected"       // the model kept repeating itself
	ErrToolContract     Reason = "tool_contract"       // the model kept sending calls that cannot be run
	ErrTestsWeakened    Reason = "tests_weakened"      // the model kept trying to weaken tests
	ErrStorage          Reason = "session_unavailable" // the Store failed, as on a full disk
)

// Reasons for which a request is refused, or a goal fails.
const (
	ErrInvalidRequest Reason = "invalid_request"   // the request or the session id is malformed
	ErrNoProvider     Reason = "provider_missing"  // the Runtime has no provider
	ErrNotFound       Reason = "session_not_found" // no such session in this workspace
	ErrExists         Reason = "session_exists"    // the id is taken
	ErrBusy           Reason = "session_busy"      // another runner holds the session
	ErrCorrupt        Reason = "session_corrupt"   // the log or the snapshot is damaged
	ErrTooNew         Reason = "session_too_new"   // a later version of jinn wrote the session
	ErrSuperseded     Reason = "superseded"        // a later request replaced this one before it ended
	ErrInternal       Reason = "internal_error"    // a provider, check or store panicked
)

// providerReason is "provider_" and the category, such as provider_auth.
func providerReason(c provider.Category) Reason { return Reason("provider_" + c) }

func (r Reason) suggestion() string {
	switch r {
	case ErrMissingEvidence, ErrEmptyAnswer, ErrInvalidAnswer, ErrLoop, ErrToolContract:
		return "resume the session, with guidance if you have some"
	case ErrMaxSteps, ErrMaxTokens, ErrMaxTime, ErrInterrupted, ErrCanceled:
		return "resume the session to carry on"
	case ErrTestsWeakened:
		return "resume with guidance, or allow test edits if the tests are wrong"
	case ErrApprovalRequired:
		return "approve or deny the call, then resume"
	case ErrStorage:
		return "free disk space or restore the store, then resume"
	case ErrNoProvider:
		return "pass one with jinn.WithProvider"
	case ErrNotFound:
		return "list this workspace's sessions to check the id"
	case ErrExists:
		return "resume it, or choose another id"
	case ErrBusy:
		return "wait for the other run, or queue a message for it"
	case ErrCorrupt:
		return "repair the session, which rebuilds its snapshot from the log"
	case ErrTooNew:
		return "upgrade jinn"
	case providerReason(provider.Auth):
		return "check the provider's key, then resume"
	}
	if strings.HasPrefix(string(r), "provider_") {
		return "check the provider, or add a fallback, then resume"
	}
	return ""
}

// An Error is a run that did not complete its goal, or a refused request.
type Error struct {
	Reason  Reason
	Message string
	// Err is the underlying cause, such as a *provider.Error, if any.
	Err error
}

// Error returns the message, with the next step.
func (e *Error) Error() string {
	if next := e.Reason.suggestion(); next != "" {
		return e.Message + " (" + next + ")"
	}
	return e.Message
}

// Unwrap returns the reason and the cause.
func (e *Error) Unwrap() []error {
	if e.Err == nil {
		return []error{e.Reason}
	}
	return []error{e.Reason, e.Err}
}

func errorf(reason Reason, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Reason: reason, Message: err.Error(), Err: errors.Unwrap(err)}
}

// storeError gives a Store's error its reason.
func storeError(err error) error {
	if _, coded := errors.AsType[*Error](err); coded || err == nil {
		return err
	}
	if reason, ok := errors.AsType[Reason](err); ok {
		return errorf(reason, "%w", err)
	}
	if errors.Is(err, context.Canceled) {
		return errorf(ErrInterrupted, "interrupted: %w", err)
	}
	return errorf(ErrStorage, "the session store failed: %w", err)
}

// status is where a reason leaves the goal.
func (r Reason) status() Status {
	switch {
	case r == ReasonCompleted:
		return Completed
	case r == ErrInternal, strings.HasPrefix(string(r), "provider_"):
		return Failed
	}
	return Paused
}

// reasonOf splits any error into a reason and a message without the next step.
func reasonOf(err error) (Reason, string) {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason, e.Message
	}
	return ErrInvalidRequest, err.Error()
}
