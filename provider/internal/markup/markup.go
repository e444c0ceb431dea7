// Package markup reads the tool calls that a model writes as text, in time
// linear in the length of the text.
package markup

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// A Call is a tool's name and its arguments, a JSON object.
type Call struct{ Name, Args string }

// A Reading is a reply taken apart.
type Reading struct {
	// Spoken is the reply without its thinking.
	Spoken string
	// Prose is Spoken without the calls.
	Prose string
	Calls []Call
	// Err tells the model about the first fault. Calls is then incomplete.
	Err error
}

const thinkOpen, thinkClose = "<think>", "</think>"

var (
	// blockStart matches a fence or a quote mark, which may be in a list item.
	blockStart = lazy("^[ \t]*(?:(?:[-*+]|\\d{1,9}[.)]) +)?(>|```+|~~~+)")
	// stray matches tags that belong inside a call.
	stray = lazy(`^(?:</tool_call>|<parameter=|<arg_key>|<tool_call\|>|\[END_TOOL_REQUEST\]|</?[｜|]+(?:DSML|tool▁))`)
)

// A reader walks a reply once. After a fault it goes on from the furthest
// byte that it has looked at, since the fault may turn out to be in thinking.
type reader struct {
	text    string
	at      int
	schemas map[string]json.RawMessage

	cuts  []cut
	calls []Call
	err   error

	begun   bool // something other than space and thinking has come
	thought bool // thinking has ended once

	lastThinkClose int
	paragraphEnd   int
	lastTicks      map[int]int // where the paragraph's last run of n backticks starts
}

// A cut is a stretch of the reply that is not prose.
type cut struct {
	from, to int
	call     bool
}

// Read takes a reply apart. schemas holds each offered tool's schema by name.
func Read(text string, schemas map[string]json.RawMessage) Reading {
	r := reader{text: text, schemas: schemas, lastThinkClose: strings.LastIndex(text, thinkClose)}
	for r.at < len(text) {
		r.step()
	}
	return Reading{Spoken: r.without(false), Prose: r.without(true), Calls: r.calls, Err: r.err}
}

func (r *reader) step() {
	from := r.at
	if !r.begun {
		r.space()
		if r.think() {
			return
		}
		r.begun = true
		if r.wholeJSON() || r.block() || r.at == len(r.text) {
			return
		}
	} else if r.text[from-1] == '\n' && r.block() {
		return
	}
	switch r.text[r.at] {
	case '`':
		r.inlineCode()
	case '<', '[':
		if !r.think() && !r.markup() {
			r.at++
		}
	default:
		r.at++
	}
}

//go:noinline
func (r *reader) rest() string { return r.text[r.at:] }

func (r *reader) space() { r.at = len(r.text) - len(strings.TrimLeft(r.rest(), " \t\r\n\ufeff")) }

// take skips space and then token, or stays where it is.
func (r *reader) take(token string) bool {
	from := r.at
	if r.space(); strings.HasPrefix(r.rest(), token) {
		r.at += len(token)
		return true
	}
	r.at = from
	return false
}

// match is take for an anchored pattern, and returns its groups.
func (r *reader) match(pattern func() *regexp.Regexp) []string {
	from := r.at
	r.space()
	groups := pattern().FindStringSubmatch(r.rest())
	if groups == nil {
		r.at = from
		return nil
	}
	r.at += len(groups[0])
	return groups
}

// think skips a think block, or all that came before a closer with no opener:
// many chat templates put the opener in the prompt.
func (r *reader) think() bool {
	from := r.at
	switch opens := strings.HasPrefix(r.rest(), thinkOpen); {
	case opens && from < r.lastThinkClose:
		r.at += strings.Index(r.rest(), thinkClose) + len(thinkClose)
	case opens && (!r.begun || r.text[from-1] == '\n'):
		r.at = len(r.text)
	case strings.HasPrefix(r.rest(), thinkClose) && !r.thought && !r.midSentence(len(thinkClose)):
		r.at += len(thinkClose)
		from, r.cuts, r.calls, r.err, r.begun = 0, nil, nil, nil, false
	default:
		return false
	}
	r.thought = true
	r.cuts = append(r.cuts, cut{from: from, to: r.at})
	return true
}

// midSentence reports whether the next n bytes stand as a word among others.
func (r *reader) midSentence(n int) bool {
	return r.at > 0 && r.at+n < len(r.text) &&
		strings.IndexByte(` "'(`, r.text[r.at-1]) >= 0 && strings.IndexByte(` "'),.;:`, r.text[r.at+n]) >= 0
}

func (r *reader) line() string {
	line, _, _ := strings.Cut(r.rest(), "\n")
	r.at = min(r.at+len(line)+1, len(r.text))
	return line
}

// block skips a quoted line or a code fence, which runs to the end if unclosed.
func (r *reader) block() bool {
	from := r.at
	start := blockStart().FindStringSubmatch(r.rest())
	if start == nil {
		return false
	}
	mark, info := start[1], r.line()[len(start[0]):]
	if mark[0] == '`' && strings.Contains(info, "`") {
		r.at = from // inline code
		return false
	}
	for mark != ">" && r.at < len(r.text) {
		if line := strings.TrimSpace(r.line()); strings.HasPrefix(line, mark) && strings.Trim(line, mark[:1]) == "" {
			break
		}
	}
	return true
}

// ticks returns the start and length of the first run of backticks in text[from:to].
func (r *reader) ticks(from, to int) (start, n int) {
	i := strings.IndexByte(r.text[from:to], '`')
	if i < 0 {
		return to, 0
	}
	run := r.text[from+i : to]
	return from + i, len(run) - len(strings.TrimLeft(run, "`"))
}

// inlineCode skips a run of backticks and, if the paragraph has another of the
// same length, all up to that one.
func (r *reader) inlineCode() {
	if from := r.at; from >= r.paragraphEnd {
		for strings.TrimSpace(r.line()) != "" {
			r.paragraphEnd = r.at
		}
		r.at, r.lastTicks = from, map[int]int{}
		for at, n := r.ticks(from, r.paragraphEnd); n > 0; at, n = r.ticks(at+n, r.paragraphEnd) {
			r.lastTicks[n] = at
		}
	}
	_, want := r.ticks(r.at, r.paragraphEnd)
	r.at += want
	for r.at <= r.lastTicks[want] {
		at, n := r.ticks(r.at, r.paragraphEnd)
		if r.at = at + n; n == want {
			return
		}
	}
}

// markup reads the calls that start here, if any do.
func (r *reader) markup() bool {
	from := r.at
	var err error
	switch {
	case r.take("<tool_call>"):
		err = r.toolCall()
	case strings.HasPrefix(r.rest(), "<function="):
		err = r.function()
		r.take("</tool_call>") // Qwen3-Coder often leaves out only the opener
	case r.take("[TOOL_CALLS]"):
		err = r.mistral()
	case r.take("[TOOL_REQUEST]"):
		err = r.closed(r.jsonCalls(), "[END_TOOL_REQUEST]")
	case r.take("<|tool_call>"):
		err = r.closed(r.gemma(), "<tool_call|>")
	case r.match(deepSeekBegin) != nil:
		err = r.deepSeek()
	case r.match(dsmlBegin) != nil || dsmlInvoke().MatchString(r.rest()):
		err = r.dsml()
	case r.match(stray) != nil:
		err = errors.New(r.text[from:r.at] + " stands outside a call")
	default:
		return false
	}
	if r.err == nil {
		r.err = err
	}
	r.cuts = append(r.cuts, cut{from, r.at, true})
	return true
}

// closed requires closer after a part that was read without a fault.
func (r *reader) closed(err error, closer string) error {
	if err == nil && !r.take(closer) {
		return errors.New(closer + " is missing after the arguments")
	}
	return err
}

// without returns the text less its thinking and, if calls is set, its calls.
func (r *reader) without(calls bool) string {
	var b strings.Builder
	at := 0
	for _, c := range r.cuts {
		if calls || !c.call {
			b.WriteString(r.text[at:c.from])
			at = c.to
		}
	}
	if at == 0 {
		return r.text
	}
	return strings.TrimSpace(b.String() + r.text[at:])
}

// control matches the tags that frame calls, results and turns.
var control = lazy(`(?i)<\s*/?\s*(?:tool_(?:call|response|result)|function=|think>|(?:start|end)_of_turn>|[｜|]+(?:DSML|[\w▁"]+[｜|]*>))` +
	`|\[/?(?:(?:END_)?TOOL_(?:CALLS|REQUEST|RESULTS?)|INST)\]`)

// Defuse writes the first character of each control tag as an HTML entity.
func Defuse(text string) string {
	return control().ReplaceAllStringFunc(text, func(tag string) string {
		if tag[0] == '[' {
			return "&#91;" + tag[1:]
		}
		return "&lt;" + tag[1:]
	})
}
