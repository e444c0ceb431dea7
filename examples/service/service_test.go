package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// client is one tenant of a running service.
type client struct {
	*tenant
	t   *testing.T
	url string
}

func open(t *testing.T, data string, model provider.Provider) (a, b client, stop func()) {
	l, err := openLab(data, []string{"a", "b"}, demo.Chain{model}, slog.New(slog.DiscardHandler))
	check(t, err)
	server := httptest.NewServer(l.handler())
	stop = func() { check(t, l.close()); server.Close() }
	t.Cleanup(stop)
	return client{l.tenants[0], t, server.URL}, client{l.tenants[1], t, server.URL}, stop
}

func (c client) request(path, body string) *http.Request {
	req, err := http.NewRequestWithContext(c.t.Context(), map[bool]string{true: "GET", false: "POST"}[body == ""], c.url+"/api/sessions"+path, strings.NewReader(body))
	check(c.t, err)
	req.Header.Set("Authorization", "Bearer "+c.token)
	return req
}

func (c client) do(want int, path, body string) (r struct {
	session.Report
	Sessions []session.Report
}) {
	c.t.Helper()
	resp, err := http.DefaultClient.Do(c.request(path, body))
	check(c.t, err)
	defer resp.Body.Close()
	if check(c.t, json.NewDecoder(resp.Body).Decode(&r)); resp.StatusCode != want {
		c.t.Fatalf("%s %s: status %d, want %d: %s", path, body, resp.StatusCode, want, r.Result)
	}
	return r
}

func (c client) until(id string, reason session.Reason) session.Report {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if r := c.do(200, "/"+id, ""); r.Reason == reason && r.Queued == 0 && !r.Wake.Ready {
			return r.Report
		} else if time.Now().After(deadline) {
			c.t.Fatalf("still %s: %s", r.Reason, r.Result)
		}
	}
}

func TestStartApproveSteerAndStream(t *testing.T) {
	a, _, _ := open(t, t.TempDir(), script{})
	a.do(400, "", `{"text":" "}`)
	a.do(400, "", `{"text":`)
	id := a.do(200, "", `{"text":"Fix it.","check":"sh test.sh"}`).ID
	first := a.until(id, session.ErrApprovalRequired).Pending.ID
	a.do(200, "/"+id+"/approve", fmt.Sprintf(`{"call":%q,"allow":true}`, first))
	a.until(id, session.ErrApprovalRequired)
	a.do(400, "/"+id+"/approve", fmt.Sprintf(`{"call":%q,"allow":true}`, first))
	a.do(200, "/"+id+"/queue", `{"text":"Take a note."}`)
	done := a.until(id, session.ReasonCompleted)

	req := a.request("/"+id+"/events", "")
	req.Header.Set("Last-Event-ID", fmt.Sprint(done.Seq-2))
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	var lines []string
	for scanner := bufio.NewScanner(resp.Body); len(lines) < 5 && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	if !done.Verified || lines[0] != fmt.Sprint("id: ", done.Seq-1) || !strings.Contains(lines[4], `"type":"stopped"`) {
		t.Errorf("verified: %t; the stream began with %q", done.Verified, lines)
	}
}

func TestAShutdownPausesAndARestartPicksUp(t *testing.T) {
	data := t.TempDir()
	a, _, stop := open(t, data, providertest.New(providertest.Call("run_shell", `{"command":"touch begun.txt; sleep 600"}`)))
	id := a.do(200, "", `{"text":"Wait."}`).ID
	a.do(409, "/"+id+"/resume", `{"text":"Me too."}`)
	stop()
	again, _, _ := open(t, data, providertest.New(providertest.Say("Picked up.")))
	if r := again.until(id, session.ReasonCompleted); r.Result != "Picked up." || again.token != a.token || r.Goal.Lifecycle[1].Reason != session.ErrInterrupted {
		t.Errorf("got %+v", r)
	}
}

func TestOneTenantCannotReachAnother(t *testing.T) {
	// Not under /tmp, which commands cannot see anyway.
	data, err := os.MkdirTemp(".", ".test-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	data, _ = filepath.Abs(data)
	a, b, _ := open(t, data, script{})

	id := a.do(200, "", `{"text":"Fix the heron."}`).ID
	pending := a.until(id, session.ErrApprovalRequired).Pending.ID
	for path, body := range map[string]string{"": "", "/events": "", "/transcript": "", "/diff": "", "/content/" + strings.Repeat("0", 64): "", "/rewind": `{"before":1}`, "/resume": "{}", "/queue": `{"text":"x"}`, "/approve": fmt.Sprintf(`{"call":%q,"allow":true}`, pending)} {
		b.do(404, "/"+id+path, body)
		client{&tenant{token: "guess"}, t, a.url}.do(401, "/"+id+path, body)
	}
	b.do(404, "", fmt.Sprintf(`{"id":%q,"text":"Mine now."}`, id))
	if theirs := b.do(200, "", "").Sessions; len(theirs) != 0 || a.do(200, "/"+id, "").Pending == nil {
		t.Errorf("b lists %+v", theirs)
	}

	// Even with every call approved, and the host's own authority.
	call := func(c client, tool string, args any) string {
		result, _ := c.Call(tools.As(context.Background(), tools.Caller{Runtime: true}), jinn.ToolRequest{Tool: tool, Args: args, Force: true})
		text, _ := json.Marshal(result)
		return string(text)
	}
	work := filepath.Join(data, "tenants", "a", "work")
	call(a, "write_file", tools.WriteFileArgs{Path: "secret", Content: "heron"})
	undo := regexp.MustCompile(`"undo_id":"([^"]+)`).FindStringSubmatch(call(a, "write_file", tools.WriteFileArgs{Path: "secret", Content: "heron 2"}))[1]
	spill := regexp.MustCompile(`Full output: ([^\]]+)`).FindStringSubmatch(call(a, "run_shell", `{"command":"echo heron; seq 3000"}`))[1]
	call(a, "memory", `{"action":"save","key":"k","value":"heron"}`)
	call(a, "memory", `{"action":"save","key":"k","value":"heron","scope":"global"}`)
	for _, attempt := range []struct {
		tool string
		args any
	}{
		{"read_file", tools.ReadFileArgs{Path: filepath.Join(work, "secret")}},
		{"run_shell", tools.RunShellArgs{Command: "cat " + filepath.Join(work, "secret")}},
		{"read_file", tools.ReadFileArgs{Path: spill}},
		{"run_shell", tools.RunShellArgs{Command: "head " + spill}},
		{"undo", tools.UndoArgs{Action: "preview", ID: undo}},
		{"memory", tools.MemoryArgs{Action: "recall", Key: "k", Scope: work}},
		{"memory", tools.MemoryArgs{Action: "recall", Key: "k", Scope: "global"}},
	} {
		if own, other := call(a, attempt.tool, attempt.args), call(b, attempt.tool, attempt.args); !strings.Contains(own, "heron") || strings.Contains(other, "heron") {
			t.Errorf("%s %+v:\nits owner gets %.200s\nthe other gets %.200s", attempt.tool, attempt.args, own, other)
		}
	}
	if got := call(b, "run_shell", tools.RunShellArgs{Command: fmt.Sprintf("grep -rha -e hero[n] -e %s %s; echo x > %s/secret", a.token, data, work)}); strings.Contains(got, "heron") || strings.Contains(got, a.token) {
		t.Errorf("a search of all data gives %.300s", got)
	}
	if content, _ := os.ReadFile(filepath.Join(work, "secret")); string(content) != "heron 2" {
		t.Errorf("the file became %q", content)
	}
}

func TestARequestIsTakenOnce(t *testing.T) {
	a, _, _ := open(t, t.TempDir(), script{})
	for range 2 {
		a.do(200, "", `{"id":"first","text":"Hello."}`)
	}
	a.until("first", session.ReasonCompleted)
	for range 2 {
		a.do(200, "/first/queue", `{"id":"second","text":"Hello again."}`)
	}
	a.do(400, "", `{"attachments":[{"name":"id_rsa","data":"eA=="}]}`)
	if r := a.do(200, "", ""); len(r.Sessions) != 1 || r.Sessions[0].Title != "Hello." {
		t.Errorf("the list is %+v", r.Sessions)
	}
	s, err := a.Session(t.Context(), "first")
	check(t, err)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		waiting, err := s.Queued(t.Context())
		check(t, err)
		r := a.do(200, "/first", "")
		if len(waiting) == 0 && r.Status == session.Completed && r.Revision == 2 {
			return
		}
	}
	t.Errorf("got %+v", a.do(200, "/first", ""))
}

func TestACheckCanBeCorrectedAndHoldsForFollowUps(t *testing.T) {
	a, _, _ := open(t, t.TempDir(), script{})
	id := a.do(200, "", `{"text":"Hello.","check":"tset ! -e NOTES.md"}`).ID
	a.until(id, session.ErrMissingEvidence)
	a.do(200, "/"+id+"/resume", `{"check":"test ! -e NOTES.md"}`)
	a.until(id, session.ReasonCompleted)
	a.do(200, "/"+id+"/queue", `{"text":"Take a note."}`)
	if r := a.until(id, session.ErrMissingEvidence); r.Verified || r.Title != "Hello." {
		t.Errorf("got %+v", r)
	}
}

func TestContentIsNeverServedAsADocument(t *testing.T) {
	a, _, _ := open(t, t.TempDir(), script{})
	id := a.do(200, "", `{"attachments":[{"name":"page.html","data":"PHNjcmlwdD4="}]}`).ID
	artifact := a.until(id, session.ReasonCompleted).Artifacts[0]
	resp, err := http.DefaultClient.Do(a.request("/"+id+"/content/"+artifact.SHA256, ""))
	check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check(t, err)
	isDownload := resp.Header.Get("Content-Type") == "application/octet-stream" && resp.Header.Get("Content-Disposition") == "attachment"
	if string(body) != "<script>" || !isDownload {
		t.Errorf("got %q with %v", body, resp.Header)
	}
}

func TestMarkdownKeepsHTMLAsText(t *testing.T) {
	for text, want := range map[string]string{
		"**a** <b>c</b>":               "<p><strong>a</strong> &lt;b&gt;c&lt;/b&gt;</p>",
		"<script>\nrun()\n</script>":   "<p>&lt;script&gt;\nrun()\n&lt;/script&gt;</p>",
		"![a plot](http://host/?data)": "<p>a plot</p>",
		"[a](javascript:run())":        `<p><a href="">a</a></p>`,
		"<javascript:run()>":           `<p><a href="">javascript:run()</a></p>`,
	} {
		if got := strings.TrimSpace(renderMarkdown(text)); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestARefusedFileIsExplainedPlainly(t *testing.T) {
	a, _, _ := open(t, t.TempDir(), script{})
	for attachments, want := range map[string]string{
		`{"name":"id_rsa","data":"eA=="}`:                           "“id_rsa” is named like a file of passwords or keys",
		`{"name":"cat.png","mediaType":"image/png","data":"eA=="}`:  "“cat.png” could not be opened as a picture",
		`{"name":"a.csv","mediaType":"not a type","data":"eA=="}`:   "“a.csv” could not be attached",
		strings.Repeat(`{"data":"eA=="},`, 100) + `{"data":"eA=="}`: "That is too many files",
	} {
		if got := a.do(400, "", `{"attachments":[`+attachments+`]}`).Result; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
