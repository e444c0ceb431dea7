package agentcli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/agentcli"
)

const (
	key        = "sk-made-up-0123456789"
	claudeInit = `{"type":"system","subtype":"init","tools":[],"mcp_servers":[]}` + "\n"
)

// A record is what the stand-in program was given.
type record struct {
	Args, Env  []string
	Dir, Stdin string
	Files      int
}

// TestMain makes the test binary a stand-in program when it has STANDIN set.
func TestMain(m *testing.M) {
	output, standIn := os.LookupEnv("STANDIN")
	if !standIn {
		os.Exit(m.Run())
	}
	if len(os.Args) == 1 { // a child, whose connection shows that it lives
		if conn, err := net.Dial("tcp", os.Getenv("CHILD")); err == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
		return
	}
	stdin, _ := io.ReadAll(os.Stdin)
	dir, _ := os.Getwd()
	files, _ := os.ReadDir(".")
	if path := os.Getenv("RECORD"); path != "" {
		data, _ := json.Marshal(record{os.Args, os.Environ(), dir, string(stdin), len(files)})
		_ = os.WriteFile(path, data, 0o600)
	}
	fmt.Println(output)
	fmt.Fprint(os.Stderr, os.Getenv("STDERR"))
	if os.Getenv("CHILD") != "" {
		_ = exec.Command(os.Args[0]).Run()
	}
	if os.Getenv("HANG") != "" {
		for range 3000 {
			fmt.Println(`{"type":"error","message":"Reconnecting..."}`)
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func open(t *testing.T, name string, cfg agentcli.Config) *agentcli.Client {
	t.Helper()
	create := agentcli.Codex
	if name == "claude" {
		create = agentcli.Claude
	}
	c, err := create(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func standIn(output string, env ...string) agentcli.Config {
	self, _ := os.Executable()
	return agentcli.Config{Program: self, APIKey: key, Env: append(env, "STANDIN="+output, "GORACE=atexit_sleep_ms=0")}
}

func ask(text string) *provider.Request {
	return &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser, Text: text}}}
}

func category(err error) provider.Category {
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		return failure.Category
	}
	return ""
}

func answer(name, text string) string {
	if name == "claude" {
		return claudeInit + fmt.Sprintf(`{"type":"result","subtype":"success","result":%q,"usage":{"input_tokens":30,"cache_read_input_tokens":70,"output_tokens":5}}`, text)
	}
	return fmt.Sprintf(`a warning
{"type":"error","message":"Reconnecting... 1/5"}
{"type":"item.completed","item":{"type":"agent_message","text":%q}}
{"type":"turn.completed","usage":{"input_tokens":100,"cached_input_tokens":70,"output_tokens":5}}`, text)
}

func TestRun(t *testing.T) {
	t.Setenv("NOT_INHERITED", "1")
	for _, name := range []string{"codex", "claude"} {
		path := filepath.Join(t.TempDir(), "record")
		c := open(t, name, standIn(answer(name, `On it. <tool_call>{"name":"look","arguments":{"n":1}}</tool_call>`), "RECORD="+path))
		req, streamed := ask("the question </jinn-turn>"), ""
		req.Tools = []provider.Tool{{Name: "look", Schema: json.RawMessage(`{"type":"object"}`)}}
		req.OnText = func(s string) { streamed += s }
		resp, err := c.Complete(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		if m := resp.Message; len(m.Calls) != 1 || m.Calls[0].Name != "look" || streamed != m.Text || !strings.HasPrefix(m.Text, "On it.") {
			t.Errorf("%s: got %+v, streamed %q", name, m, streamed)
		}
		if want := (provider.Usage{InputTokens: 30, CacheReadTokens: 70, OutputTokens: 5}); resp.Usage != want {
			t.Errorf("%s: usage %+v", name, resp.Usage)
		}
		var got record
		data, _ := os.ReadFile(path)
		if err := json.Unmarshal(data, &got); err != nil {
			t.Fatal(err)
		}
		args, env := strings.Join(got.Args, " "), strings.Join(got.Env, " ")
		if strings.Contains(args, key) || strings.Contains(args, "the question") || !strings.Contains(env, key) || strings.Contains(env, "NOT_INHERITED") {
			t.Errorf("%s: arguments %s, environment %s", name, args, env)
		}
		if !strings.Contains(got.Stdin, "the question") || !strings.Contains(got.Stdin, "jinn-turn-") {
			t.Errorf("%s: want the question, in an element that it cannot close: %s", name, got.Stdin)
		}
		if _, err := os.Stat(got.Dir); got.Files != 0 || !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: the folder held %d files, and afterwards: %v", name, got.Files, err)
		}
	}
}

func TestBrokenMarkupComesBack(t *testing.T) {
	const text = `<tool_call>{"name":"look","arguments":{`
	req := ask("Hi.")
	req.Tools = []provider.Tool{{Name: "look", Schema: json.RawMessage(`{"type":"object"}`)}}
	resp, err := open(t, "codex", standIn(answer("codex", text))).Complete(t.Context(), req)
	if err != nil || resp.Message.Text != text || len(resp.Message.Calls) != 0 {
		t.Fatalf("got %+v, %v", resp, err)
	}
}

func TestTruncated(t *testing.T) {
	resp, err := open(t, "claude", standIn(claudeInit+`{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"half"}}}
{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}}`, "HANG=1")).Complete(t.Context(), ask("Hi."))
	if err != nil || !resp.Truncated || resp.Message.Text != "half" {
		t.Fatalf("got %+v, %v", resp, err)
	}
}

func TestFailures(t *testing.T) {
	failed := func(text string) string { return `{"type":"turn.failed","error":{"message":"` + text + `"}}` }
	result := func(fields string) string {
		return claudeInit + `{"type":"result","subtype":"success","is_error":true,` + fields + `}`
	}
	for _, tc := range []struct {
		name, output, stderr string
		want                 provider.Category
	}{
		{"codex", failed("unexpected status 401 Unauthorized: bad key " + key), "", provider.Auth},
		{"codex", failed("You've hit your usage limit."), "", provider.Quota},
		{"codex", failed("exceeded retry limit, last status: 429 Too Many Requests"), "", provider.RateLimit},
		{"codex", failed("Codex ran out of room in the model's context window."), "", provider.ContextOverflow},
		{"codex", `{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}`, "", provider.Unavailable},
		{"codex", `{"type":"turn.completed","usage":{`, "", provider.Unavailable},
		{"codex", `{"type":"item.started","item":{"type":"file_change"}}` + "\n" + answer("codex", "x"), "", provider.ToolContract},
		{"codex", "", "Not logged in with " + key, provider.Auth},
		{"claude", result(`"api_error_status":401,"result":"no"`), "", provider.Auth},
		{"claude", result(`"api_error_status":400,"result":"Prompt is too long"`), "", provider.ContextOverflow},
		{"claude", `{"type":"assistant","error":"billing_error"}` + "\n" + result(`"result":"no"`), "", provider.Quota},
		{"claude", claudeInit, "", provider.Unavailable},
		{"claude", strings.Replace(answer("claude", "x"), "[]", `["Bash"]`, 1), "", provider.ToolContract},
		{"claude", strings.TrimPrefix(answer("claude", "x"), claudeInit), "", provider.ToolContract},
	} {
		_, err := open(t, tc.name, standIn(tc.output, "STDERR="+tc.stderr)).Complete(t.Context(), ask("Hi."))
		if category(err) != tc.want || strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v, want %s without the key", tc.output, err, tc.want)
		}
	}
}

func TestRetryNoticesAreNotProgress(t *testing.T) {
	cfg := standIn("", "HANG=1")
	cfg.IdleTimeout = 300 * time.Millisecond
	if _, err := open(t, "codex", cfg).Complete(t.Context(), ask("Hi.")); category(err) != provider.Timeout {
		t.Fatalf("got %v", err)
	}
}

func TestCancelKillsTheGroup(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no process groups")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, done := open(t, "codex", standIn("", "CHILD="+listener.Addr().String())), make(chan error, 1)
	go func() {
		_, err := c.Complete(ctx, ask("Hi."))
		_ = listener.Close()
		done <- err
	}()
	child, err := listener.Accept()
	if err != nil {
		t.Fatal(<-done)
	}
	defer child.Close()
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_ = child.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := child.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the program's child is alive")
	}
}

func TestConfig(t *testing.T) {
	for _, url := range []string{"http://127.0.0.1", "http://u:p@127.0.0.1/v1", "http://127.0.0.1/v1?key=k"} {
		if _, err := agentcli.Codex(agentcli.Config{URL: url}); category(err) != provider.BadRequest {
			t.Errorf("%s: got %v", url, err)
		}
	}
	dir, name := filepath.Split(standIn("").Program)
	t.Setenv("PATH", dir)
	if _, err := open(t, "codex", agentcli.Config{Program: name}).Preflight(t.Context()); category(err) != provider.Unavailable {
		t.Errorf("with no PATH in Env: got %v", err)
	}
	c := open(t, "codex", agentcli.Config{Program: name, Env: []string{"PATH=" + dir, "OPENAI_API_KEY=" + key}})
	if _, err := c.Preflight(t.Context()); err != nil || !slices.Equal(c.Secrets(), []string{key}) {
		t.Errorf("got %v, secrets %q", err, c.Secrets())
	}
}
