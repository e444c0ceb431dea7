package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/internal/research"
	"github.com/jinn/jinn/tools"
)

const (
	// maxSourceText is how much of a page is read for quotes.
	maxSourceText = 24 << 10
	defaultReport = "research-report.md"
)

type researchArgs struct {
	Question string `json:"question"`
	Depth    string `json:"depth,omitempty" enum:"quick,standard,deep"`
	Path     string `json:"path,omitempty" jsonschema:"Where to write the Markdown report"`
}

func researchTool() tools.Definition {
	return describe[researchArgs]("deep_research", "Research a question on the web, and write a report in which every statement has a verified quote.")
}

func (r *run) canResearch() bool { return r.tools.Has("web_search") && r.tools.Has("web_fetch") }

// Researched is a checkpoint of deep_research: one stage's step is done, and is
// never done again.
type Researched struct {
	// Stage is start, plan, search, read, extract, gaps, write or save.
	Stage    string `json:"stage"`
	Question string `json:"question,omitempty"`
	Depth    string `json:"depth,omitempty"`
	Path     string `json:"path,omitempty"`
	// Items are the queries, addresses or quotes that the step gave.
	Items []string `json:"items,omitempty"`
	// Text is the page that was read, or the report.
	Text  string         `json:"text,omitempty"`
	Usage provider.Usage `json:"usage,omitzero"`
}

// Type implements [Payload].
func (*Researched) Type() string { return "researched" }

func (e *Researched) apply(s *state, _ time.Time) {
	w := s.Task.Research
	switch s.Usage = s.Usage.Add(e.Usage); e.Stage {
	case "start":
		s.Task.Research = &research.Work{Question: e.Question, Depth: e.Depth, Path: e.Path}
	case research.Plan, research.Gaps:
		w.Queries, w.Passes = append(w.Queries, e.Items...), w.Passes+1
	case research.Search:
		w.Found = append(w.Found, e.Items)
	case research.Read:
		w.Sources = append(w.Sources, research.Source{URL: e.Items[0], Text: e.Text})
	case research.Extract:
		w.Last().Text, w.Last().Quotes = "", e.Items
	case research.Write:
		w.Report = e.Text
	case research.Save:
		w.Path, w.Saved = e.Path, true
		s.Task.Ledger.Recorded = append(s.Task.Ledger.Recorded, tools.Evidence{Kind: tools.Research, Summary: "researched: " + clip(w.Question, 200), Ref: w.Path})
	}
}

// researching reports whether the batch waits on a research that has begun.
func (s *state) researching() bool {
	calls := s.unanswered()
	return len(calls) > 0 && calls[0].Name == "deep_research" && s.Task.Research != nil
}

// newResearch forgets an earlier research, for a request that needs its own.
func (t *task) newResearch() {
	if t.Research != nil && t.Research.Saved {
		t.Research = nil
	}
	t.Ledger.Recorded = slices.DeleteFunc(slices.Clone(t.Ledger.Recorded), func(e tools.Evidence) bool { return e.Kind == tools.Research })
}

// research takes one step of the model's deep_research call, so that the inbox
// and the budgets are looked at between steps.
func (r *run) research(ctx context.Context, call provider.Call) error {
	a, err := tools.Decode[researchArgs](call.Args)
	if err == nil && strings.TrimSpace(a.Question) == "" {
		err = &tools.Error{Code: tools.ErrInvalidArgs, Message: "the question is empty", Suggestion: "say what to find out"}
	}
	switch w := r.state.Task.Research; {
	case err != nil:
		r.answer(call, "", err)
	case w != nil && w.Saved && w.Path == "":
		r.answer(call, "The research is done, and is not repeated.\n\n"+w.Report, nil)
	case w != nil && w.Saved:
		r.answer(call, fmt.Sprintf("The research is done, and is not repeated. The report is in %s; change it with the file tools if need be. As written:\n\n%s", w.Path, clip(w.Report, 8<<10)), nil)
	case w == nil || w.Question != r.scrubText(a.Question):
		r.record(&Researched{Stage: "start", Question: a.Question, Depth: a.Depth, Path: cmp.Or(a.Path, defaultReport)})
	case w.Stage() == research.Write && len(w.Quotes()) == 0:
		r.answer(call, "", &tools.Error{Code: tools.ErrNotFound, Suggestion: "ask a different question, or say that nothing was found",
			Message: fmt.Sprintf("%d queries and %d sources gave no verified quote", len(w.Queries), len(w.Sources))})
	default:
		if err := r.spent(); err != nil {
			return err
		}
		e := &Researched{Stage: w.Stage()}
		err := r.researchStep(ctx, call, w, e)
		if refusal, ok := errors.AsType[*tools.Error](err); ok && ctx.Err() == nil && r.broken == nil {
			r.answer(call, "", refusal) // what is done stays, for the next call
		} else if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		} else {
			r.record(e)
		}
	}
	return r.commit(ctx)
}

type (
	queryList struct {
		Queries []string `json:"queries"`
	}
	quoteList struct {
		Quotes []string `json:"quotes"`
	}
	statementList struct {
		Statements []research.Statement `json:"statements"`
	}
)

func (r *run) researchStep(ctx context.Context, call provider.Call, w *research.Work, e *Researched) error {
	question := "Question: " + clip(w.Question, 2<<10)
	var known strings.Builder
	for i, q := range w.Quotes() {
		fmt.Fprintf(&known, "\n%d. %s", i+1, q.Text)
	}
	switch e.Stage {
	case research.Plan:
		got, err := consult[queryList](ctx, r, &e.Usage, "plan_queries", fmt.Sprintf("Give up to %d web searches that together answer the question.", w.QueriesLeft()), question)
		if e.Items = w.Fresh(got.Queries); len(e.Items) == 0 {
			e.Items = w.Fresh([]string{fmt.Sprintf("%.300s", w.Question)})
		}
		return err
	case research.Gaps:
		got, err := consult[queryList](ctx, r, &e.Usage, "fill_gaps", fmt.Sprintf("Give up to %d web searches for what the quotes leave unanswered, or none.", w.QueriesLeft()), question+"\nQuotes:"+known.String())
		e.Items = w.Fresh(got.Queries)
		return err
	case research.Search:
		return r.searchStep(ctx, w.Queries[len(w.Found)], e)
	case research.Read:
		// A page that cannot be read is a source with nothing to quote.
		res, _ := r.onTheWeb(ctx, "web_fetch", struct {
			URL string `json:"url"`
		}{w.NextURL()})
		if e.Items = []string{w.NextURL()}; res.OK {
			text := cmp.Or(res.Meta.Output, res.Text)
			e.Text = strings.ToValidUTF8(text[:min(len(text), maxSourceText)], "")
		}
	case research.Extract:
		got, err := consult[quoteList](ctx, r, &e.Usage, "extract_quotes", "Copy, word for word, up to 5 short passages of the page that help to answer the question, or none.", question+"\nPage:\n"+w.Last().Text)
		e.Items = w.Last().Verified(got.Quotes)
		return err
	case research.Write:
		got, err := consult[statementList](ctx, r, &e.Usage, "write_report", "Answer the question in a series of statements, in its language, saying only what the quotes support.", question+"\nQuotes:"+known.String())
		e.Text = w.Render(got.Statements)
		return err
	case research.Save:
		return r.saveReport(ctx, call, w, e)
	}
	return nil
}

// onTheWeb makes a read-only call with the model's authority.
func (r *run) onTheWeb(ctx context.Context, tool string, args any) (tools.Result, error) {
	return r.tools.Call(tools.Restrict(tools.Supervise(ctx, nil), tools.Policy{SafeOnly: true}), tools.Request{Tool: tool, Args: args})
}

func (r *run) searchStep(ctx context.Context, query string, e *Researched) error {
	res, err := r.onTheWeb(ctx, "web_search", struct {
		Query string `json:"query"`
	}{query})
	if errors.Is(err, tools.ErrInvalidArgs) { // this query, not the service
		return nil
	}
	var found struct{ Results []struct{ URL string } }
	_ = json.NewDecoder(strings.NewReader(res.Text)).Decode(&found) // none, then
	for _, result := range found.Results[:min(len(found.Results), 20)] {
		if address, _, _ := strings.Cut(result.URL, "#"); address != "" {
			e.Items = union(e.Items, address)
		}
	}
	return err
}

// saveReport replaces a file only if the model named it and has seen it, or if
// it is this very report, written just before a crash.
func (r *run) saveReport(ctx context.Context, call provider.Call, w *research.Work, e *Researched) (err error) {
	if r.state.Task.ReadOnly {
		return nil
	}
	base := path.Clean(w.Path)
	e.Path = base
	for n := 2; n < 100; n++ {
		sum, seen := r.state.Seen[e.Path]
		replace := sum == hash(w.Report) || seen && e.Path == base && base != defaultReport
		_, err = r.tools.Call(tools.Supervise(ctx, &supervisor{run: r, owner: call.ID, nested: true}),
			tools.Request{Tool: "write_file", Args: tools.WriteFileArgs{Path: e.Path, Content: w.Report, IfAbsent: !replace}})
		switch {
		case errors.Is(err, tools.ErrAlreadyExists), errors.Is(err, tools.ErrStaleFile):
			e.Path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(base, path.Ext(base)), n, path.Ext(base))
		case err != nil && base != defaultReport && ctx.Err() == nil && r.broken == nil: // the work is not lost to a bad path
			base, e.Path, n = defaultReport, defaultReport, 1
		default:
			return err
		}
	}
	return err
}
