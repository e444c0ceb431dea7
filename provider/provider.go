// Package provider is the boundary between a session and a model: one small
// interface, provider-neutral messages and categorised failures. Clients for
// real services are in the packages below this one.
package provider

import (
	"context"
	"encoding/json"

	"github.com/jinn/jinn/provider/internal/picture"
)

// A Provider turns a conversation into the model's next message.
//
// Its methods may be called concurrently, by many sessions. It keeps no
// conversation state: every Request carries the whole history.
type Provider interface {
	// Info names the provider. It does no I/O and its result never changes.
	Info() Info

	// Complete makes one attempt to get the next message; the caller retries.
	// It must not modify or retain req.
	//
	// A nil error means that the service marked the message as finished. A cut
	// or stalled stream is an error, never a short Response. Failures are
	// reported as an [*Error], except that once ctx has ended the error
	// matches ctx.Err().
	Complete(ctx context.Context, req *Request) (*Response, error)
}

// A Preflighter is a Provider that can be checked before a run spends tokens.
type Preflighter interface {
	// Preflight reports what the service tells about the model. It fails,
	// with an [*Error], only when requests are certain to fail too.
	Preflight(ctx context.Context) (Capacity, error)
}

// A SecretHolder is a Provider with credentials. Sessions remove these strings
// from everything that they store or send to a model.
type SecretHolder interface {
	Secrets() []string
}

// Info identifies a provider and its model.
type Info struct {
	Name  string `json:"name"`
	Model string `json:"model"`
}

// Capacity is what a service tells about its model.
type Capacity struct {
	// ContextTokens is the size of the context window, or 0 if unknown.
	ContextTokens int
	// Model is the model that will answer, when the service chose it.
	Model string
	// RaiseContext tells a person how to give the model a larger context, where
	// that is a setting of the server.
	RaiseContext string
	// Parameters is the size of the model, or 0 if unknown. A session gives a
	// model of under three billion more help.
	Parameters int64
}

// A Request is everything that the model sees for one step.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// RequireCall asks that the reply be a call of one of the tools. A provider
	// that cannot see to that ignores it.
	RequireCall bool
	// Params override the client's own settings for this request.
	Params Params
	// MaxTokens caps the reply, and can only lower the limit that Params or the
	// client sets; 0 leaves that limit as it is.
	MaxTokens int
	// CacheKey is the same for requests that share a prefix.
	CacheKey string
	// OnText, if set, receives the reply's text as it arrives, on the
	// goroutine that called Complete. The attempt may still fail afterwards.
	OnText func(delta string) `json:"-"`
	// OnReasoning is like OnText, for the model's thinking or the summary of it
	// that the service shows. It is for display, and is no part of the reply.
	OnReasoning func(delta string) `json:"-"`
}

// A Tool is a function that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Role says who wrote a message.
type Role string

// The roles. Every call of an assistant message is answered by one RoleTool
// message before any other message follows.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one entry of a provider-neutral history.
type Message struct {
	Role   Role    `json:"role"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`

	// Calls and Reasoning belong to assistant messages.
	Calls     []Call     `json:"calls,omitempty"`
	Reasoning *Reasoning `json:"reasoning,omitempty"`

	// CallID and IsError belong to tool messages.
	CallID  string `json:"callId,omitempty"`
	IsError bool   `json:"isError,omitempty"`
}

// A Call is the model's request to run a tool.
type Call struct {
	// ID is unique within the history. A session replaces the service's id
	// with its own, and each client maps that to a form its service accepts.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is the text that the model wrote. It should be a JSON object, but
	// may be anything; clients replay what does not parse as {}.
	Args string `json:"args"`
}

// Reasoning is a model's private thinking. Services reject each other's, so a
// client replays it only when Origin is its own Info.
type Reasoning struct {
	Origin Info `json:"origin"`
	// Data is opaque to everyone but the client that wrote it.
	Data string `json:"data"`
}

// An Image is a picture in a user or tool message.
type Image struct {
	MediaType string `json:"mediaType,omitempty"`
	Data      []byte `json:"data,omitempty"`
	// SHA256 and Cost stand in for Data in a session's events, since a session
	// keeps the bytes beside its log. A Provider always gets the Data.
	SHA256 string `json:"sha256,omitempty"`
	Cost   int    `json:"cost,omitempty"`
}

// NewImage checks that data is a whole PNG, JPEG, GIF or WebP picture, and names
// its type. The clients scale a picture when they send it.
func NewImage(data []byte) (Image, error) {
	_, format, err := picture.Decode(data)
	if err != nil {
		return Image{}, err
	}
	return Image{MediaType: "image/" + format, Data: data}, nil
}

// Tokens is what the picture costs of a model's context, at the size that the
// clients scale it to. It is Claude's count; other services differ somewhat.
func (i Image) Tokens() int { return max(i.Cost, picture.Tokens(i.Data)) }

// A Response is one finished assistant message.
type Response struct {
	Message Message
	// Truncated reports that the output limit ended the message. Its text may
	// be incomplete and its calls must not be run.
	Truncated bool
	// Interim reports a message with no calls that the service marked as a
	// remark along the way. It is no answer, and the model should go on.
	Interim bool
	Usage   Usage
}

// Usage counts tokens. The three input counts do not overlap.
type Usage struct {
	InputTokens      int `json:"inputTokens"`
	CacheReadTokens  int `json:"cacheReadTokens"`
	CacheWriteTokens int `json:"cacheWriteTokens"`
	OutputTokens     int `json:"outputTokens"`
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		CacheReadTokens:  u.CacheReadTokens + v.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
	}
}

// Prompt is the size of the input, cached or not.
func (u Usage) Prompt() int { return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens }

// Total is the size of the input and the output.
func (u Usage) Total() int { return u.Prompt() + u.OutputTokens }
