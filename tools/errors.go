package tools

import (
	"context"
	"errors"

	"github.com/jinn/jinn/tools/internal/fault"
)

// A Code is the stable name of a kind of failure, the envelope's error_code.
// It is also an error, so that errors.Is(err, tools.ErrStaleFile) works.
type Code string

// Error returns the code as text.
func (c Code) Error() string { return string(c) }

// The codes of the built-in tools and the dispatcher.
const (
	ErrInvalidConfig    Code = fault.InvalidConfig    // an option is missing or wrong
	ErrInvalidRequest   Code = fault.InvalidRequest   // the request is not a tool call
	ErrInvalidArgs      Code = fault.InvalidArgs      // an argument is missing, unknown or wrong
	ErrUnknownTool      Code = fault.UnknownTool      // no tool has that name
	ErrLimitExceeded    Code = fault.LimitExceeded    // the call is past a stated limit
	ErrFileNotFound     Code = fault.FileNotFound     // the path does not exist
	ErrNotAFile         Code = fault.NotAFile         // the path is a directory or a device
	ErrNotADirectory    Code = fault.NotADirectory    // the path or one of its parents is a file
	ErrFileTooLarge     Code = fault.FileTooLarge     // the file is too large to take whole
	ErrBinaryFile       Code = fault.BinaryFile       // the file is not text
	ErrWindowPastEnd    Code = fault.WindowPastEnd    // start_line is after the last line
	ErrSensitivePath    Code = fault.SensitivePath    // the path holds credentials or private state
	ErrOutsideWorkspace Code = fault.OutsideWorkspace // the path leaves the workspace
	ErrPermissionDenied Code = fault.PermissionDenied // the file or its folder cannot be accessed
	ErrDiskFull         Code = fault.DiskFull         // a disk or quota is full
	ErrIO               Code = fault.IO               // another file-system failure
	ErrStaleFile        Code = fault.StaleFile        // the file changed since it was read
	ErrAlreadyExists    Code = fault.AlreadyExists    // if_absent was set and the file exists
	ErrNoMatch          Code = fault.NoMatch          // the text to replace is not in the file
	ErrAmbiguousMatch   Code = fault.AmbiguousMatch   // the text to replace is there several times
	ErrInvalidPatch     Code = fault.InvalidPatch     // the patch does not parse
	ErrConflict         Code = fault.Conflict         // a change failed and so did its rollback
	ErrNotFound         Code = fault.NotFound         // no such undo entry, job, key or symbol
	ErrBlocked          Code = fault.Blocked          // policy refused the call; it did not run
	ErrApprovalRequired Code = fault.ApprovalRequired // the Approver answered Ask; the call did not run
	ErrUnavailable      Code = fault.Unavailable      // a program or service that the tool needs is missing
	ErrCanceled         Code = fault.Canceled         // the context ended
	ErrClosed           Code = fault.Closed           // the Runtime was closed
	ErrToolFailed       Code = fault.ToolFailed       // a tool returned an error with no code, or panicked
)

// An Error is a failed call. A host's tool may return one to choose the code
// and the suggestion that the model sees.
type Error struct {
	Code    Code
	Message string
	// Suggestion is the next step, in one imperative sentence.
	Suggestion string
	// Err is the underlying cause, if any.
	Err error
}

// Error returns the message, then the suggestion in brackets.
func (e *Error) Error() string {
	if e.Suggestion == "" {
		return e.Message
	}
	return e.Message + " (" + e.Suggestion + ")"
}

// Unwrap returns the code and the cause.
func (e *Error) Unwrap() []error {
	if e.Err == nil {
		return []error{e.Code}
	}
	return []error{e.Code, e.Err}
}

// coded gives any error a code.
func coded(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return &Error{Code: Code(e.Code), Message: e.Message, Suggestion: e.Suggestion, Err: e.Err}
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return &Error{Code: ErrCanceled, Message: "interrupted: " + err.Error(), Suggestion: "check what was done before repeating the call", Err: err}
	}
	return &Error{Code: ErrToolFailed, Message: err.Error(), Suggestion: "fix the cause, or take another approach", Err: err}
}

func invalidArgs(suggestion, format string, args ...any) error {
	return fault.New(fault.InvalidArgs, suggestion, format, args...)
}
