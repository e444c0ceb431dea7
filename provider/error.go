package provider

import (
	"fmt"
	"time"
)

// A Category says why a provider failed, and so what may help.
type Category string

// The categories of failure.
const (
	Auth            Category = "auth"             // the key is missing, wrong or not allowed
	Quota           Category = "quota"            // credit or a spending limit ran out
	RateLimit       Category = "rate_limit"       // too many requests for now
	Timeout         Category = "timeout"          // no answer, or a stream that stalled
	Unavailable     Category = "unavailable"      // unreachable, overloaded, or a cut stream
	ContextOverflow Category = "context_overflow" // the request does not fit the model
	ContentFilter   Category = "content_filter"   // the service refused the content
	BadRequest      Category = "bad_request"      // the request or configuration is wrong
	ToolContract    Category = "tool_contract"    // the model cannot call tools as asked
)

// An Error is a categorised provider failure.
type Error struct {
	Category Category
	// Message says what the service answered, without credentials.
	Message string
	// Status is the HTTP status, or 0 if there was none.
	Status int
	// RetryAfter is the wait that the service asked for, or 0.
	RetryAfter time.Duration
	// ContextTokens is the context size that an overflow error named, or 0.
	ContextTokens int
	// Err is the underlying cause, if any.
	Err error
}

// Error returns the category, the status and the message.
func (e *Error) Error() string {
	if e.Status != 0 {
		return fmt.Sprintf("%s (HTTP %d): %s", e.Category, e.Status, e.Message)
	}
	return fmt.Sprintf("%s: %s", e.Category, e.Message)
}

// Unwrap returns the underlying cause.
func (e *Error) Unwrap() error { return e.Err }

// Retryable reports whether the same request may succeed later.
func (e *Error) Retryable() bool {
	return e.Category == RateLimit || e.Category == Timeout || e.Category == Unavailable
}
