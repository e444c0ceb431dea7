package session_test

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

// weighed is a scripted model whose server tells how many parameters it has.
type weighed struct {
	provider.Provider
	parameters int64
}

func (w weighed) Preflight(context.Context) (provider.Capacity, error) {
	return provider.Capacity{Parameters: w.parameters}, nil
}

func small(model provider.Provider) provider.Provider { return weighed{model, 350e6} }

func offered(req provider.Request) string {
	var names []string
	for _, tool := range req.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// changing is a request that needs a file, and has these checks.
func changing(request string, checks ...session.Check) session.Request {
	return session.Request{Text: request, Scope: &session.Scope{Needs: []session.Need{session.NeedFile}}, Require: checks}
}

func TestOnlyASmallModelIsCoached(t *testing.T) {
	first := func(parameters int64) provider.Request {
		h := newHost(t)
		h.put("src/port.txt", "7319\n")
		h.put("other.txt", "unrelated\n")
		h.put("AGENTS.md", "Use tabs.\n")
		model := script(edit("src/port.txt", "7319", "80"), say("Done."))
		h.complete(weighed{model, parameters}, changing("Put 80 in src/port.txt.", session.CommandPasses("grep 80 src/port.txt")))
		req := model.Requests()[0]
		req.System = strings.ReplaceAll(req.System, h.dir, "")
		return provider.Request{System: req.System, Messages: req.Messages, Tools: req.Tools, RequireCall: req.RequireCall}
	}
	unknown := first(0)
	if large := first(8e9); !reflect.DeepEqual(large, unknown) || strings.Contains(requestText(&large), "7319") {
		t.Errorf("a large model got %+v", large)
	}

	coached := first(350e6)
	if want := "The file src/port.txt has this content:\n```\n7319\n```\n\nPut 80 in src/port.txt.\n"; requestText(&coached) != want {
		t.Errorf("got %q", requestText(&coached))
	}
	if got := offered(coached); got != "read_file write_file edit_file run_shell" {
		t.Errorf("got the tools %s", got)
	}
	wantText(t, coached.System, "Use tabs.")
	if strings.Contains(coached.System, "The workspace is") {
		t.Errorf("the prompt is not the short one: %s", coached.System)
	}
}

func TestASmallModelIsShownNothingThatItCouldNotRead(t *testing.T) {
	hooks := jinn.WithHooks(tools.Hooks{Before: func(_ context.Context, call tools.Call) tools.Verdict {
		switch {
		case strings.Contains(string(call.Args), "denied.txt"):
			return tools.Verdict{Decision: tools.Deny}
		case strings.Contains(string(call.Args), "asked.txt"):
			return tools.Verdict{Decision: tools.Ask}
		}
		return tools.Verdict{Decision: tools.Allow}
	}})
	h := newHost(t, hooks)
	for _, name := range []string{".env", "denied.txt", "asked.txt"} {
		h.put(name, "HIDDEN=1\n")
	}
	h.put("long.txt", strings.Repeat("HIDDEN\n", 1000))
	h.put("open.txt", "visible\n")
	request := session.Request{Text: "Compare .env, denied.txt, asked.txt, long.txt and open.txt.", ReadOnly: true}

	model := script(say("They differ."))
	h.complete(small(model), request)
	if got := transcript(model); !strings.Contains(got, "visible") || strings.Contains(got, "HIDDEN") {
		t.Errorf("got %q", got)
	}

	request.Tools = []string{"list_dir"}
	model = script(say("They differ."))
	h.complete(small(model), request)
	if got := transcript(model); strings.Contains(got, "visible") {
		t.Errorf("a request with no read_file showed %q", got)
	}
}

func TestASmallModelRedraftsAFileThatItFailedToChange(t *testing.T) {
	const original, wanted = "\ufeffone\r\ntwo", "\ufeffone\r\n2"
	for name, stumble := range map[string]steps{
		"words alone":           {say("I cannot do that.")},
		"no reply":              {say("")},
		"an edit that misses":   {edit("a.txt", "three", "2")},
		"an edit of nothing":    {edit("a.txt", "two", "two")},
		"a made-up folder":      {edit("/made/up/a.txt", "two", "2")},
		"a fragment":            {write("a.txt", "2")},
		"an edit that is wrong": {edit("a.txt", "one", "2"), say("Done.")},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.put("a.txt", original)
			model := script(append(stumble, say("Here it is:\n```text\none\n2\n```\nEnjoy."), say("Done."))...)
			out := h.complete(small(model), changing("Use a digit for two in a.txt.", session.FileEquals("a.txt", []byte(wanted))))
			if !out.Verified || out.Steps != len(stumble)+2 {
				t.Errorf("got %+v", out)
			}
			asked := model.Requests()[len(stumble)]
			wantText(t, requestText(&asked), "one\r\ntwo", "Use a digit", "whole updated a.txt")
			if len(asked.Tools) > 0 || len(asked.Messages) != 1 {
				t.Errorf("the redraft is no fresh start: %+v", asked)
			}
		})
	}
}

func TestARedraftThatIsNoFileChangesNothing(t *testing.T) {
	for _, reply := range []string{"Sorry.", "```\n2\n```", "```\none\n2\n", "```\nsome\npoem\n```", "```\none\n2\n```sh\nx\n```\n```"} {
		h := newHost(t)
		h.put("a.txt", "one\ntwo\n")
		model := script(say("No."), say(reply), say(reply), call("finish", `{"answer":"I cannot.","status":"blocked"}`))
		h.run(session.ErrBlocked, small(model), changing("Use a digit for two in a.txt."))
		if got := h.get("a.txt"); got != "one\ntwo\n" {
			t.Errorf("after %q the file has %q", reply, got)
		}
		asked := model.Requests()
		if len(asked[2].Tools) > 0 || asked[2].System == asked[1].System || !asked[3].RequireCall {
			t.Errorf("want a redraft in other words, and then a required call; got %+v", asked[2:])
		}
	}
}

func TestARedraftNeverDropsSomeoneElsesChange(t *testing.T) {
	for name, next := range map[string]steps{
		"unseen": {say("No."), say("```\none\n2\n```")},
		"seen":   {read("a.txt"), say("No."), say("```\none\n2\n```")},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.put("a.txt", "one\ntwo\n")
			first := next[0]
			next[0] = func(req *provider.Request) (*provider.Response, error) {
				h.put("a.txt", "theirs\n")
				return first(req)
			}
			model := script(append(next, call("finish", `{"answer":"I cannot.","status":"blocked"}`))...)
			h.run(session.ErrBlocked, small(model), changing("Use a digit in a.txt."))
			if got := h.get("a.txt"); got != "theirs\n" {
				t.Errorf("the file has %q", got)
			}
		})
	}
}

func TestASmallModelIsMadeToCallAndThenStopped(t *testing.T) {
	h := newHost(t)
	model := providertest.Loop(say("I cannot do that."))
	h.run(session.ErrMissingEvidence, small(model), changing("Write a poem."))
	requests := model.Requests()
	var required []bool
	for _, req := range requests {
		required = append(required, req.RequireCall)
	}
	if !slices.Equal(required, []bool{false, true, true, true}) {
		t.Errorf("calls were required in %v", required)
	}
	wantText(t, offered(requests[1]), "finish")
	if !strings.HasSuffix(transcript(model), "Write a poem.\n") {
		t.Errorf("the request is not restated: %s", transcript(model))
	}
}

func TestASmallModelCannotOverwriteWhatItHasNotRead(t *testing.T) {
	h := newHost(t)
	h.put("named.txt", "a\n")
	h.put("precious.txt", "keep\n")
	model := script(write("precious.txt", "oops\n"), edit("named.txt", "a", "b"), say("Done."))
	h.complete(small(model), changing("Put b in named.txt."))
	wantText(t, transcript(model), "you have not read it")
	if got := h.get("precious.txt"); got != "keep\n" {
		t.Errorf("the file has %q", got)
	}
}

func TestASmallModelDeclaresAKindOfRequest(t *testing.T) {
	h := newHost(t)
	model := script(call("edit_files", "{}"), say("Done."), write("poem.txt", "Roses.\n"), say("Done."))
	h.complete(small(model), text("Write a poem."))
	if first := model.Requests()[0]; !first.RequireCall || offered(first) != "look_up edit_files run_command" {
		t.Errorf("got %+v", first)
	}
	wantText(t, transcript(model), "needs a change of files")

	// It is often wrong, so it can edit after all, and a host's tool can stand in.
	h = newHost(t)
	model = script(call("look_up", "{}"), say("Hello."))
	h.complete(small(model), text("Write a poem."))
	wantText(t, offered(model.Requests()[1]), "write_file")

	book := tools.Func("book", "Book a room.", func(context.Context, struct{}) (string, error) { return "booked", nil })
	model = script(call("edit_files", "{}"), call("book", "{}"), say("Booked."))
	newHost(t, jinn.WithTools(book)).complete(small(model), text("Book a room."))
	wantText(t, offered(model.Requests()[1]), "book")

	// Then nobody knows whether a file was owed, so a check that held all along verifies nothing.
	model = script(call("book", "{}"), say("Booked."), call("edit_files", "{}"))
	out := newHost(t, jinn.WithTools(book)).complete(small(model), session.Request{Text: "Book it.", Require: []session.Check{session.CommandPasses("true")}})
	if out.Verified {
		t.Errorf("got %+v", out)
	}

	h = newHost(t)
	said := say("I ran it.")
	h.run(session.ErrMissingEvidence, small(script(call("run_command", "{}"), said, said, said, said)), text("Run the migration."))
	model = script(call("cancel", "{}"), say("Fine."))
	h.complete(small(model), text("Never mind."))
	wantText(t, offered(model.Requests()[0]), "cancel")
}

func TestCoachingSurvivesARestartAndEndsWithAHandOff(t *testing.T) {
	for _, dropSnapshot := range []bool{false, true} {
		h := newHost(t)
		h.put("a.txt", "two\n")
		request := changing("Use a digit in a.txt.")
		request.Budget.Steps = 1
		h.run(session.ErrMaxSteps, small(script(edit("a.txt", "three", "2"))), request)
		if dropSnapshot {
			h.check(os.Remove(h.stored("state.json")))
		}

		large := script(say("Done."))
		failing := script(say("```\n2\n```"), providertest.Fail(provider.Auth, "no")).Named("small")
		out, err := h.session(jinn.WithProvider(small(failing), large)).Resume(t.Context(), session.Request{})
		if err != nil || h.get("a.txt") != "2\n" {
			t.Fatalf("got %+v, %v", out, err)
		}
		if req := large.Requests()[0]; strings.Contains(requestText(&req), "has this content") || !strings.Contains(offered(req), "search_files") {
			t.Errorf("the large model was coached: %+v", req)
		}
	}
}

func TestOnlyAFileThatTheWorkIsAboutIsRedrafted(t *testing.T) {
	h := newHost(t)
	h.put("notes.txt", "my\nnotes\n")
	model := script(say("Roses."), write("poem.txt", "Roses.\n"), say("Done."))
	h.complete(small(model), changing("Write a poem in a new file."))
	wantText(t, transcript(model), "my\nnotes")
	if !model.Requests()[1].RequireCall {
		t.Errorf("a file that nobody named was redrafted: %+v", model.Requests()[1])
	}

	h.put("a.txt", "old\n")
	h.put("b.txt", "old\n")
	model = script(edit("a.txt", "old", "new"), say("Done."), edit("b.txt", "old", "new"), say("Done."))
	h.complete(small(model), changing("Put new in a.txt and b.txt.", session.CommandPasses("grep new b.txt")))
	if !model.Requests()[2].RequireCall {
		t.Errorf("a right edit was redrafted: %+v", model.Requests()[2])
	}
}

func TestARedraftKnowsTheEarlierTurns(t *testing.T) {
	h := newHost(t)
	h.put("a.txt", "one\ntwo\n")
	h.complete(small(script(say("You could use a digit."))), session.Request{Text: "Any advice?", ReadOnly: true})
	model := script(edit("a.txt", "three", "2"), say("```\none\n2\n```"), say("Done."))
	h.complete(small(model), changing("Yes, do that."))
	wantText(t, requestText(&model.Requests()[1]), "You could use a digit.", "whole updated a.txt")
}

func TestASmallModelCannotReplaceALongFileWithAFragment(t *testing.T) {
	h := newHost(t)
	long := strings.Repeat("a line of the file\n", 400)
	h.put("long.txt", long)
	model := script(read("long.txt"), write("long.txt", "x\n"), write("long.txt", "x\n"), write("own.txt", "a\nb\n"), write("own.txt", "c\n"), say("Done."))
	h.complete(small(model), changing("Add x to long.txt."))
	if h.get("long.txt") != long || h.get("own.txt") != "c\n" {
		t.Errorf("got %.20q and %q", h.get("long.txt"), h.get("own.txt"))
	}
}

func TestALargeModelsWorkIsNeitherGuardedNorRedrafted(t *testing.T) {
	h := newHost(t)
	h.put("a.txt", "one\ntwo\nthree\n")
	failing := script(providertest.Fail(provider.Auth, "no")).Named("small")
	request := changing("Tidy a.txt.")
	request.Budget.Steps = 1
	out, _ := h.session(jinn.WithProvider(small(failing), script(write("a.txt", "one\n2\n")))).Resume(t.Context(), request)
	if h.get("a.txt") != "one\n2\n" {
		t.Fatalf("the large model's write was refused: %+v", out)
	}

	model := script(edit("a.txt", "four", "4"), say("Done."))
	h.complete(small(model), session.Request{})
	if len(model.Requests()[1].Tools) == 0 {
		t.Error("a redraft would have dropped the large model's edit")
	}
}

func TestASmallModelsQuestionComesOnlyWithRelatedFiles(t *testing.T) {
	h := newHost(t)
	h.put("a.txt", "heron\n")
	h.put("b.txt", "Timeout: 45\n")
	model := script(say("45"), say("Paris"))
	h.complete(small(model), session.Request{Text: "What is the timeout?", ReadOnly: true})
	if got := transcript(model); !strings.Contains(got, "45") || strings.Contains(got, "heron") {
		t.Errorf("got %q", got)
	}
	h.complete(small(model), session.Request{Text: "What is the capital of France?", ReadOnly: true})
	wantText(t, model.Requests()[1].System, "a.txt, b.txt")
}
