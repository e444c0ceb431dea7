package wire

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

const (
	noResult = "No result was recorded, so this call may or may not have run."
	noOutput = "(no output)"
	carryOn  = "Continue."
)

// Normalize returns a copy of history that every service accepts:
//
//   - each call has one result, in order, right after its message;
//   - ids are unique, and nine letters or digits;
//   - arguments are a JSON object;
//   - no message is empty, and only tool results have a neighbour of their role;
//   - the first message is the user's, and the last is not the assistant's;
//   - the only reasoning is that of origin.
//
// What a message becomes does not depend on later turns, so caches hold.
func Normalize(history []provider.Message, origin provider.Info) ([]provider.Message, error) {
	out := make([]provider.Message, 0, len(history)+1)
	count := 0
	for i := range history {
		count += len(history[i].Calls)
	}
	calls := make([]provider.Call, 0, count) // the copies of all, in one allocation
	ids := newIDSet(count)
	for i, m := range history {
		switch m.Role {
		case provider.RoleUser:
			out = merge(out, provider.Message{Role: m.Role, Text: m.Text, Images: m.Images})
		case provider.RoleAssistant:
			if m.Reasoning != nil && m.Reasoning.Origin != origin {
				m.Reasoning = nil
			}
			m.Images = nil
			if len(m.Calls) > 0 {
				calls = append(calls, m.Calls...)
				m.Calls = slices.Clip(calls[len(calls)-len(m.Calls):])
			}
			out = answer(merge(out, m), m.Calls, history[i+1:], ids)
		case provider.RoleTool: // placed with its call, or dropped without one
		default:
			return nil, Errorf(provider.BadRequest, "message %d has the role %q; use user, assistant or tool", i, m.Role)
		}
	}
	if len(out) == 0 {
		return nil, Errorf(provider.BadRequest, "the request has no message with any content")
	}
	if out[0].Role == provider.RoleAssistant {
		out = slices.Insert(out, 0, provider.Message{Role: provider.RoleUser, Text: carryOn})
	}
	if out[len(out)-1].Role == provider.RoleAssistant {
		out = append(out, provider.Message{Role: provider.RoleUser, Text: carryOn})
	}
	return out, nil
}

// merge adds m to out, joined to the last message if that has the same role.
func merge(out []provider.Message, m provider.Message) []provider.Message {
	if strings.TrimSpace(m.Text) == "" {
		if m.Text = ""; len(m.Images)+len(m.Calls) == 0 {
			return out
		}
	}
	if len(out) == 0 || out[len(out)-1].Role != m.Role {
		return append(out, m)
	}
	last := &out[len(out)-1]
	if last.Text != "" && m.Text != "" {
		last.Text += "\n\n"
	}
	last.Text += m.Text
	last.Images = slices.Concat(last.Images, m.Images)
	last.Calls = m.Calls // last has none, or results would follow it
	if m.Reasoning != nil {
		last.Reasoning = m.Reasoning
	}
	return out
}

// answer rewrites calls in place and adds a result for each, taken from the
// part of rest that comes before the next assistant message.
func answer(out []provider.Message, calls []provider.Call, rest []provider.Message, ids *idSet) []provider.Message {
	first := len(out)
	out = append(out, make([]provider.Message, len(calls))...)
	results := out[first:]
	for _, m := range rest {
		if m.Role == provider.RoleAssistant {
			break
		}
		for i := 0; m.Role == provider.RoleTool && i < len(calls); i++ {
			if results[i].Role == "" && calls[i].ID == m.CallID {
				results[i] = provider.Message{Role: m.Role, Text: m.Text, Images: m.Images, IsError: m.IsError}
				break
			}
		}
	}
	for i := range calls {
		call, result := &calls[i], &results[i]
		call.ID = ids.add(call.ID)
		if !IsObject(call.Args) {
			call.Args = "{}"
		}
		if result.Role == "" {
			*result = provider.Message{Role: provider.RoleTool, Text: noResult, IsError: true}
		} else if strings.TrimSpace(result.Text) == "" {
			result.Text = noOutput
		}
		result.CallID = call.ID
	}
	return out
}

// IsObject reports whether text is a JSON object.
func IsObject(text string) bool {
	trimmed := strings.TrimSpace(text)
	if !strings.HasPrefix(trimmed, "{") || !strings.HasSuffix(trimmed, "}") {
		return false
	}
	// gjson is the faster, but it recurses with no limit on depth.
	if len(text) > 64<<10 {
		return json.Valid([]byte(text))
	}
	return gjson.Valid(text)
}

const idLength = 9

// An idSet maps the ids of one history.
type idSet struct {
	// asked counts how often each mapped id was asked for.
	asked map[string]uint64
	// forms holds the text of them all, in one allocation.
	forms strings.Builder
}

func newIDSet(count int) *idSet {
	s := &idSet{asked: make(map[string]uint64, count)}
	s.forms.Grow(count * idLength)
	return s
}

// add maps id to nine letters or digits, the strictest form that any service
// wants. An id that repeats gets a new form each time.
func (s *idSet) add(id string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	h := fnv.New64a()
	h.Write([]byte(id))
	for sum := h.Sum64(); ; {
		var form [idLength]byte
		for i, n := 0, sum; i < len(form); i, n = i+1, n/uint64(len(alphabet)) {
			form[i] = alphabet[n%uint64(len(alphabet))]
		}
		s.forms.Write(form[:])
		mapped := s.forms.String()[s.forms.Len()-idLength:]
		seen := s.asked[mapped]
		s.asked[mapped]++
		if seen == 0 {
			return mapped
		}
		sum += seen
	}
}
