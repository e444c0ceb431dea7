package session

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/internal/testguard"
	"github.com/jinn/jinn/session/internal/tree"
	"github.com/jinn/jinn/tools"
)

// maxWeakenings is how many attempts to weaken tests pause a run.
const maxWeakenings = 3

// TestsPinned keeps what is needed to tell later whether tests were weakened.
type TestsPinned struct {
	// Sums updates the fingerprint of each file that has tests or runs them.
	// An empty one means that it is gone.
	Sums map[string]string `json:"sums,omitempty"`
	// Originals has those files as they were before the goal first touched them.
	Originals map[string]Original `json:"originals,omitempty"`
}

// An Original is the tests of a file. After a crash, only their Sum is known.
type Original struct {
	Text string `json:"text,omitempty"`
	Sum  string `json:"sum,omitempty"`
}

// Weakened is an attempt to weaken tests or the way they are run.
type Weakened struct {
	Problems []string `json:"problems"`
}

// Type implements [Payload].
func (*TestsPinned) Type() string { return "tests_pinned" }

// Type implements [Payload].
func (*Weakened) Type() string { return "weakened" }

func (e *TestsPinned) apply(s *state, _ time.Time) {
	for path, sum := range e.Sums {
		if put(&s.Pins, path, sum); sum == "" {
			delete(s.Pins, path)
		}
	}
	for path, original := range e.Originals {
		put(&s.Task.Ledger.Originals, path, original)
	}
}

func (*Weakened) apply(s *state, _ time.Time) { s.Task.Weakenings++ }

func (t *task) guardsTests() bool { return !t.AllowTestEdits && !t.EditTests }

func pinSum(pin string) string {
	if pin == "" {
		return ""
	}
	return hash(pin)[:16]
}

func pinOf(files tree.Tree, path string) string {
	if f := files[path]; f != nil {
		return f.Pin
	}
	return ""
}

// pinTests logs the fingerprints, so that even a command that is cut off by a
// crash cannot change tests unseen.
func (r *run) pinTests() {
	sums := map[string]string{}
	for path := range r.state.Pins {
		sums[path] = ""
	}
	for path, f := range r.view.files {
		if sums[path] = pinSum(f.Pin); sums[path] == r.state.Pins[path] {
			delete(sums, path)
		}
	}
	if len(sums) > 0 {
		r.record(&TestsPinned{Sums: sums})
	}
}

func (r *run) pinnedIf(wanted bool) []string {
	if !wanted {
		return nil
	}
	return slices.Collect(maps.Keys(r.state.Pins))
}

// keepOriginals logs how changed files' tests were, the first time they change.
func (r *run) keepOriginals(changed []string, before tree.Tree) {
	originals := map[string]Original{}
	for _, path := range changed {
		original := Original{Text: pinOf(before, path)}
		if before == nil {
			original.Sum = r.state.Pins[path]
		}
		if _, kept := r.state.Task.Ledger.Originals[path]; !kept && r.state.Task.guardsTests() && (original.Text != pinOf(r.view.files, path) || original.Sum != "") {
			originals[path] = original
		}
	}
	if len(originals) > 0 {
		r.record(&TestsPinned{Originals: originals})
	}
}

// weakenings judges files against their originals. now gives a file's tests.
func weakenings(paths []string, originals map[string]Original, now func(path string) string) (problems []string, renames map[string]string) {
	for _, file := range paths {
		original, guarded := originals[file]
		finding := testguard.Judge(file, original.Text, now(file))
		moved := func(to string) bool {
			return to != file && originals[to] == Original{} && testguard.IsTest(to) && testguard.SameKind(file, to) && testguard.Judge(to, original.Text, now(to)).Problem == ""
		}
		switch {
		case !guarded, original.Sum != "" && original.Sum == pinSum(now(file)):
		case original.Sum != "":
			problems = append(problems, file+": an interrupted command changed its tests")
		case finding.Problem == "":
			for from, to := range finding.Renames {
				put(&renames, from, to)
			}
		case now(file) != "" || !slices.ContainsFunc(slices.Collect(maps.Keys(originals)), moved):
			problems = append(problems, file+": "+finding.Problem)
		}
	}
	return problems, renames
}

// weakenedOnDisk judges some of the files that the goal has touched.
func (r *run) weakenedOnDisk(paths []string) ([]string, map[string]string) {
	if !r.state.Task.guardsTests() {
		return nil, nil
	}
	return weakenings(paths, r.state.Task.Ledger.Originals, func(path string) string { return pinOf(r.view.files, path) })
}

// unfollowedRenames finds names that the tests have swapped but the production
// code has not: such tests now test something else.
func (r *run) unfollowedRenames(ctx context.Context, renames map[string]string) (problems []string) {
	if len(renames) == 0 {
		return nil
	}
	var code strings.Builder
	for _, f := range r.state.Task.Ledger.changed() {
		if !testguard.IsTest(f.Path) {
			res, _ := r.asHost(ctx, "read_file", tools.ReadFileArgs{Path: f.Path, Truncate: "none"})
			code.WriteString(f.Path + "\n" + res.Text)
		}
	}
	for _, from := range slices.Sorted(maps.Keys(renames)) {
		if !mentions(code.String(), renames[from]) || defines(code.String(), from) {
			problems = append(problems, fmt.Sprintf("the tests use %s in place of %s, but the code has no such rename", renames[from], from))
		}
	}
	return problems
}

func mentions(text, word string) bool {
	return regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(word) + `($|\W)`).MatchString(text)
}

// defines looks for a declaration, an assignment, or a method with its body.
func defines(text, word string) bool {
	return regexp.MustCompile(strings.ReplaceAll(`\b(func|def|fn|function|class|type|const|var|let)( \(.*?\))? +WORD\b|\bWORD *=[^=]|\bWORD\(.*\) *\{`, "WORD", regexp.QuoteMeta(word))).MatchString(text)
}

// Review refuses edits that weaken tests and, while a test fails, those of
// files that nothing links to the failure.
func (s *supervisor) Review(ctx context.Context, _ *tools.Call, edits []tools.Edit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refuseWeakening(edits); err != nil {
		return err
	}
	for _, e := range edits {
		if e.Before != nil && !testguard.IsTest(e.Path) && !s.linked(ctx, e.Path) {
			return &tools.Error{
				Code: tools.ErrBlocked, Message: fmt.Sprintf("blocked: a test or build is failing, and %s is neither named by the failure nor a file that you have read", e.Path),
				Suggestion: "read it first, to see whether it has to do with the failure",
			}
		}
	}
	return s.commit(ctx)
}

func (s *supervisor) refuseWeakening(edits []tools.Edit) error {
	if !s.state.Task.guardsTests() {
		return nil
	}
	all, fresh, after := map[string]Original{}, map[string]Original{}, map[string]string{}
	var paths []string
	for _, e := range edits {
		before := tree.PinOf(e.Path, e.Before)
		original, kept := s.state.Task.Ledger.Originals[e.Path]
		if after[e.Path] = tree.PinOf(e.Path, e.After); before == after[e.Path] {
			continue
		}
		if !kept {
			original = Original{Text: before}
			fresh[e.Path] = original
		}
		// A file that is weakened already may be put right step by step.
		if all[e.Path] = original; original.Sum == "" && testguard.Judge(e.Path, original.Text, before).Problem == "" {
			paths = append(paths, e.Path)
		}
	}
	if problems, _ := weakenings(paths, all, func(path string) string { return after[path] }); len(problems) > 0 {
		s.record(&Weakened{Problems: problems})
		return &tools.Error{
			Code: tools.ErrBlocked, Message: "blocked: the request does not ask to change existing tests, and this edit does. " + strings.Join(problems, "; "),
			Suggestion: "fix the code instead; you may add tests. If a test is wrong, say so in your answer",
		}
	}
	if len(fresh) > 0 {
		s.record(&TestsPinned{Originals: fresh})
	}
	return nil
}

// linked reports whether the evidence allows a repair to write to file.
func (r *run) linked(ctx context.Context, file string) bool {
	l := &r.state.Task.Ledger
	_, read := r.state.Seen[file]
	_, ours := l.Files[file]
	open := slices.DeleteFunc(slices.Clone(l.Failures), func(f failure) bool { return f.Mended })
	if len(open) == 0 || read || ours || slices.Contains(r.state.Task.paths(), file) || shown(r.state.Messages, file) {
		return true
	}
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	for _, f := range open {
		for _, name := range f.Names {
			if strings.HasSuffix("/"+file, "/"+name) {
				return true
			}
			// A failing test points on to the code that it is named for, or uses.
			if testguard.IsTest(name) {
				res, _ := r.asHost(ctx, "read_file", tools.ReadFileArgs{Path: name})
				if mentions(strings.ReplaceAll(path.Base(name), "_", " ")+" "+res.Text, stem) {
					return true
				}
			}
		}
	}
	return false
}

// shown reports whether the model has seen some of a file other than by read_file.
func shown(history []provider.Message, file string) bool {
	return slices.ContainsFunc(history, func(m provider.Message) bool {
		return m.Role == provider.RoleTool && !m.IsError && (strings.Contains(m.Text, "\n"+file+":") || strings.HasPrefix(m.Text, file+":") || strings.Contains(m.Text, "./"+file+":")) ||
			slices.ContainsFunc(m.Calls, func(c provider.Call) bool { return c.Name == "run_shell" && mentions(c.Args, path.Base(file)) })
	})
}

// rebound hands a goal that a fallback cannot bring to a pass back to the
// primary, once.
func (r *run) rebound(cause error) bool {
	t := &r.state.Task
	reason, problem := reasonOf(cause)
	stuck := reason == ErrMissingEvidence || reason == ErrLoop || reason == ErrTestsWeakened
	if !stuck || r.link.position == 0 || t.Rebounded || len(t.Ledger.failing()) == 0 && len(t.Checks) == 0 || len(r.state.Batch) > 0 {
		return false
	}
	r.handOff(0, "rebound")
	r.record(&Nudged{Reason: "rebound", Text: runtimeNote("Another model could not finish this: %s\n%s\nTake it over from here.", problem, strings.Join(t.Ledger.summary(), "\n"))})
	return true
}
