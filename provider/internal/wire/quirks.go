package wire

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jinn/jinn/provider"
)

// Quirks are the ways in which a service, or one of its models, departs from
// the API that it speaks. No service lists its own, and a gateway has those of
// whatever is behind it, so a client learns them from refusals.
type Quirks struct {
	// NoUserAfterTool wants an assistant message between a result and the user's.
	NoUserAfterTool bool
	// SignedCalls wants a signature on the first call of each assistant message.
	SignedCalls bool
	// MaxCompletionTokens wants that name in place of max_tokens.
	MaxCompletionTokens bool
	// These refuse a part of the request that it can do without.
	NoStreamOptions, NoSummary, NoTemperature, NoTopP bool

	refusedEffort string
	noReasoning   bool // it refuses the very fields that it sends
	blind         bool
	maxPictures   int
	looseTools    []string // tools whose schemas it refuses

	// staleReasoning is about one history, whose reasoning no longer verifies.
	staleReasoning bool
	// unforced is about one list of tools, of which the server can make no grammar.
	unforced bool
}

// lasting returns the quirks that hold for other requests too.
func (q Quirks) lasting() Quirks {
	q.staleReasoning = false
	q.unforced = false
	return q
}

// adapt changes q so that the service may accept what it refused, and reports
// whether it did. Each change rules itself out, so resending comes to an end.
func (q *Quirks) adapt(sent *Request, failure *provider.Error) bool {
	text := strings.ToLower(failure.Message)
	if q.adaptForcing(sent, failure) {
		return true
	}
	// Local servers answer 500 when a chat template or a projector objects.
	if failure.Category == provider.BadRequest || failure.Category == provider.Unavailable {
		if q.adaptPictures(sent, text) || q.adaptRoles(text) {
			return true
		}
	}
	if failure.Category != provider.BadRequest {
		return false
	}
	return q.adaptSchemas(sent, failure.Message) || q.adaptParams(sent, text) || q.adaptReasoning(sent, text)
}

// turnOn sets a quirk if the refusal has one of its signs, and reports whether
// that changed it.
func turnOn(quirk *bool, text string, signs ...string) bool {
	if *quirk || !ContainsAny(text, signs...) {
		return false
	}
	*quirk = true
	return true
}

// adaptForcing needs no sign, since a request is about as good without forcing.
func (q *Quirks) adaptForcing(sent *Request, failure *provider.Error) bool {
	aboutForm := []provider.Category{provider.BadRequest, provider.ToolContract, provider.Unavailable}
	refused := sent.Forced && failure.Status != 0 && slices.Contains(aboutForm, failure.Category)
	q.unforced = q.unforced || refused
	return refused
}

func (q *Quirks) adaptRoles(text string) bool {
	return turnOn(&q.NoUserAfterTool, text, "after role 'tool'", "roles must alternate")
}

func (q *Quirks) adaptParams(sent *Request, text string) bool {
	p := sent.Params
	aboutEffort := ContainsAny(text, "effort", "does not support thinking")
	if p.Effort != "" && q.refusedEffort != sent.askedEffort && aboutEffort {
		q.refusedEffort = sent.askedEffort
		return true
	}
	return (p.MaxOutputTokens > 0 && turnOn(&q.MaxCompletionTokens, text, "max_completion_tokens")) ||
		(p.TopP != nil && turnOn(&q.NoTopP, text, "top_p")) ||
		(p.Temperature != nil && turnOn(&q.NoTemperature, text, "temperature")) ||
		(sent.OnReasoning != nil && turnOn(&q.NoSummary, text, "reasoning summar", "reasoning.summary", ".display")) ||
		turnOn(&q.NoStreamOptions, text, "stream_options")
}

func (q *Quirks) adaptReasoning(sent *Request, text string) bool {
	if turnOn(&q.SignedCalls, text, "thought_signature") {
		return true
	}
	if !slices.ContainsFunc(sent.Messages, func(m provider.Message) bool { return m.Reasoning != nil }) {
		return false
	}
	unknownField := ContainsAny(text, "is unsupported", "extra inputs", "unknown field", "unrecognized")
	if unknownField && turnOn(&q.noReasoning, text, "reasoning", "extra_content") {
		return true
	}
	return turnOn(&q.staleReasoning, text, "thinking`", "signature", "encrypted content", "'reasoning'", "'rs_", "reasoning_details")
}

var (
	pictureLimit = regexp.MustCompile(`(?:at most|up to|maximum of) (\d+) image|images exceeds the maximum allowed of (\d+)`)
	// A refused tool is named by its place in the list, or by its name.
	toolPlace = regexp.MustCompile(`(?:function_declarations\[|tools\[|tools\.)(\d+)`)
	toolName  = regexp.MustCompile(`(?i)(?:function|tool) ['"]([\w-]+)['"]`)
)

func (q *Quirks) adaptPictures(sent *Request, text string) bool {
	count := 0
	for i := range sent.Messages {
		count += len(sent.Messages[i].Images)
	}
	if count == 0 {
		return false
	}
	if match := pictureLimit.FindStringSubmatch(text); match != nil {
		limit, err := strconv.Atoi(match[1] + match[2])
		if err != nil || limit >= count {
			return false
		}
		q.maxPictures = limit
		q.blind = limit == 0
		return true
	}
	// A complaint about one picture says nothing about the next.
	aboutOne := ContainsAny(text, "format", "media", "mime", "size", "dimension", "pixel", "animated", "decode", "this image")
	aboutAll := ContainsAny(text, "image", "multimodal", "vision") && !aboutOne
	return aboutAll && turnOn(&q.blind, text,
		"not support", "unknown variant", "not a multimodal", "missing data required", "only supported by certain models", "no endpoints found")
}

func (q *Quirks) adaptSchemas(sent *Request, message string) bool {
	if !ContainsAny(strings.ToLower(message), "schema", "parameters") {
		return false
	}
	at := -1
	// The last place is the innermost: tools[0].function_declarations[3].
	if places := toolPlace.FindAllStringSubmatch(firstLine(message), -1); places != nil {
		at, _ = strconv.Atoi(places[len(places)-1][1]) // too large a number names no tool
	} else if name := toolName.FindStringSubmatch(message); name != nil {
		at = slices.IndexFunc(sent.Tools, func(t provider.Tool) bool { return t.Name == name[1] })
	}
	if at < 0 || at >= len(sent.Tools) || slices.Contains(q.looseTools, sent.Tools[at].Name) {
		return false
	}
	// Other requests share the list, so it is never appended to in place.
	q.looseTools = append(slices.Clip(q.looseTools), sent.Tools[at].Name)
	return true
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
