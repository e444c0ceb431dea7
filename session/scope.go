package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
)

// A Need is a kind of effect that a request calls for.
type Need string

// The needs.
const (
	NeedFile     Need = "file"     // a file of the workspace changes
	NeedCommand  Need = "command"  // a command runs
	NeedExternal Need = "external" // a tool records evidence of an outside action
	NeedResearch Need = "research" // sources on the web are read
)

// Scope says what a request must prove. An empty one asks only for an answer.
type Scope struct {
	Needs []Need `json:"needs" enum:"file,command,external,research" jsonschema:"file: create, change or delete files. command: run a program. external: publish, send or deploy something. research: look something up on the web. Empty for a question, an explanation or a plan"`
	// Paths must exist afterwards.
	Paths []string `json:"paths,omitempty" jsonschema:"Files that the request names and that must exist afterwards"`
}

func (s *Scope) valid() bool {
	return s == nil || !slices.Contains(s.Paths, "") && !slices.ContainsFunc(s.Needs, func(n Need) bool {
		return !slices.Contains([]Need{NeedFile, NeedCommand, NeedExternal, NeedResearch}, n)
	})
}

// A Declaration is a model's reading of a request.
type Declaration struct {
	Scope
	EditTests bool `json:"edit_tests,omitempty" jsonschema:"True only if the request explicitly asks to change existing tests"`
	Withdraws bool `json:"withdraws,omitempty" jsonschema:"True only if the request cancels the earlier one"`
}

// ScopeDeclared is the answer to declare_scope. Declaration is nil if the
// model could give none.
type ScopeDeclared struct {
	Declaration *Declaration   `json:"declaration"`
	Usage       provider.Usage `json:"usage"`
}

// Type implements [Payload].
func (*ScopeDeclared) Type() string { return "scope_declared" }

func (e *ScopeDeclared) apply(s *state, at time.Time) {
	t, d := &s.Task, e.Declaration
	s.Usage, t.Undeclared = s.Usage.Add(e.Usage), nil
	if d == nil {
		t.Unscoped = true
		return
	}
	if d.Withdraws { // never what the host stated
		t.Scope, t.Unscoped, t.Earlier, t.Research = Scope{}, false, nil, nil
		t.Ledger = ledger{Since: at, Originals: t.Ledger.Originals}
		if len(t.Checks) == 0 && len(t.Stated.Needs) == 0 {
			t.Ledger.Originals = nil
		}
	}
	if slices.Contains(d.Needs, NeedResearch) {
		t.newResearch()
	}
	t.Scope.add(&d.Scope)
	t.EditTests = t.EditTests || d.EditTests
}

func (s *Scope) add(more *Scope) {
	if more != nil {
		s.Needs, s.Paths = union(s.Needs, more.Needs...), union(s.Paths, more.Paths...)
	}
}

func (t *task) needs(n Need) bool {
	return slices.Contains(t.Scope.Needs, n) || slices.Contains(t.Stated.Needs, n)
}

func (t *task) paths() []string { return slices.Concat(t.Stated.Paths, t.Scope.Paths) }

// demanding reports whether completing the task takes any evidence.
func (t *task) demanding() bool {
	return len(t.Checks)+len(t.Scope.Needs)+len(t.Stated.Needs)+len(t.paths()) > 0
}

const scopePrompt = `Say what must be seen to happen before this request to a coding agent counts as done. It may be in any language. Do not carry it out or answer it.`

// declareScope asks the model what the newest texts of the goal call for. It
// sees nothing else, so no file and no failure can talk it down.
func (r *run) declareScope(ctx context.Context) error {
	t := &r.state.Task
	text := "The request:\n" + strings.Join(t.Undeclared, "\n")
	if earlier := slices.DeleteFunc(t.unfinished(), func(s string) bool { return slices.Contains(t.Undeclared, s) }); len(earlier) > 0 {
		text = "The earlier request, not finished:\n" + clip(strings.Join(earlier, "\n"), 2<<10) + "\n\n" + text
	} else if t.Previous != "" {
		text = "The earlier request, already done:\n" + t.Previous + "\n\n" + text
	}
	if t.Research != nil && t.Research.Saved {
		text = "Its research is done, with a report in " + t.Research.Path + ". Carrying on or mending that report needs no research; only a new question does.\n" + text
	}
	e := &ScopeDeclared{}
	d, err := consult[Declaration](ctx, r, &e.Usage, "declare_scope", scopePrompt, clip(text, 16<<10))
	if err != nil && !errors.Is(err, providerReason(provider.ToolContract)) {
		return err
	}
	if d.Needs != nil { // it is required, so any declaration has it
		d.Paths = slices.DeleteFunc(d.Paths, func(path string) bool { return strings.TrimSpace(path) == "" || strings.Contains(path, "*") })
		e.Declaration = &d
	}
	r.record(e)
	return nil
}
