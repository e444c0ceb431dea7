package provider_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/jinn/jinn/provider"
)

const (
	hermes   = `<tool_call>{"name":"w","arguments":{"s":"1","n":2}}</tool_call>`
	bareCall = `{"name":"w","parameters":{"s":"1","n":2}}`
	wantCall = `w{"s":"1","n":2}`
)

func textTools() []provider.Tool {
	return []provider.Tool{{Name: "w", Description: "Writes.", Schema: json.RawMessage(`{"type":"object","$defs":{"S":{"type":"string"}},
		"properties":{"s":{"type":"string"},"n":{"type":"integer"},"b":{"type":"boolean"},"l":{"type":["null","array"]},"r":{"anyOf":[{"$ref":"#/$defs/S"}]}}}`)}}
}

func readText(text string) (prose, calls string, err error) {
	m, err := provider.ReadTextCalls(provider.Message{Role: provider.RoleAssistant, Text: text}, textTools())
	for _, c := range m.Calls {
		calls += c.Name + c.Args
	}
	return m.Text, calls, err
}

func explicitForms() []string {
	dsml := `<｜DSML｜tool_calls><｜DSML｜invoke name="w"><｜DSML｜parameter name="s" string="true">1</｜DSML｜parameter>` +
		`<｜DSML｜parameter name="n" string="false">2</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜tool_calls>`
	return []string{
		hermes,
		`<tool_call>{"name":"w","arguments":"{\"s\":\"1\",\"n\":2}"}</tool_call>`,
		"<tool_call>\n<function=w>\n<parameter=s>\n1\n</parameter>\n<parameter=n>\n2\n</parameter>\n</function>\n</tool_call>",
		"<tool_call>w\n<arg_key>s</arg_key>\n<arg_value>1</arg_value><arg_key>n</arg_key><arg_value>2</arg_value></tool_call>",
		`[TOOL_CALLS]w[ARGS]{"s":"1","n":2}`,
		`[TOOL_CALLS][` + bareCall + `]`,
		`[TOOL_REQUEST]` + bareCall + `[END_TOOL_REQUEST]`,
		`<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>w<｜tool▁sep｜>{"s":"1","n":2}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
		dsml,
		strings.ReplaceAll(dsml, "tool_calls", "function_calls"),
		strings.NewReplacer("tool_calls", " calls", "invoke", " invoke", "parameter", " parameter").Replace(dsml),
		strings.ReplaceAll(dsml, "｜", "｜｜"),
		strings.ReplaceAll(dsml, "</｜", "</"),
		`<|tool_call>call:w{s:<|"|>1<|"|>,n:2}<tool_call|>`,
	}
}

func TestExplicitForms(t *testing.T) {
	for _, form := range explicitForms() {
		for _, text := range []string{
			"See `x`.\n" + form + "\n" + form,
			strings.ReplaceAll("<think>"+form+"</think>\nSee `x`.\n"+form+form, "\n", "\r\n"),
			"maybe <tool_call> or " + form + "</think>See `x`." + form + form,
		} {
			if prose, calls, err := readText(text); prose != "See `x`." || calls != wantCall+wantCall || err != nil {
				t.Errorf("%s\ngave %q, %s, %v", text, prose, calls, err)
			}
		}
	}
}

func TestQuotedMarkupIsText(t *testing.T) {
	for _, form := range append(explicitForms(), "<tool_call>{", "<think>a</think>", bareCall) {
		for _, text := range []string{
			"It says:\n```xml\n" + form + "\n```\nOdd.", "So:\n````\n```\n" + form + "\n```\n````", "1. ~~~\n" + form,
			"It says `" + form + "`.", "It says ``a ` " + form + "``.", "> " + strings.ReplaceAll(form, "\n", "\n> "),
		} {
			if prose, calls, err := readText(text); prose != text || calls != "" || err != nil {
				t.Errorf("%s\ngave %q, %s, %v", text, prose, calls, err)
			}
		}
	}
}

func TestCutMarkupGivesNoCall(t *testing.T) {
	for _, form := range explicitForms() {
		end := len(form)
		if i := strings.LastIndex(form, "invoke>"); i >= 0 {
			end = i + len("invoke>")
		}
		for n := strings.IndexAny(form, ">]") + 1; n < end; n++ {
			if _, calls, err := readText(hermes + form[:n]); calls != "" || !errors.Is(err, provider.ErrBrokenMarkup) {
				t.Errorf("%s\ngave %s, %v", form[:n], calls, err)
			}
		}
	}
}

func TestReadTextCalls(t *testing.T) {
	const same, broken = "same", "broken"
	qwen := func(args string) string { return "<tool_call><function=w>" + args + "</function></tool_call>" }
	nested := qwen("<parameter=s>x</parameter>") + " </parameter> </think> ```"
	for _, tt := range []struct{ text, prose, calls string }{
		{" plain <b> [1]\n", same, ""},
		{"The tag </think> ends it, and <think> starts it.", same, ""},
		{"<think>" + hermes, "", ""},
		{"A stray ` tick.\n\n" + hermes, "A stray ` tick.", wantCall},
		{bareCall, "", wantCall},
		{"<think>a</think>\n```json\n" + bareCall + "\n```\n", "", wantCall},
		{"Try " + bareCall, same, ""},
		{bareCall + " would do.", same, ""},
		{`{"name":"other","arguments":{}}`, same, ""},
		{`{"name":"w"}`, same, ""},
		{`{"note":"[TOOL_CALLS]w[ARGS]{}"}`, same, ""},
		{`<tool_call>{"name":"other"}</tool_call>`, "", "other{}"},
		{`<tool_call>{"name":"w","arguments":{"s":"</tool_call><think>a</think>"}}</tool_call>`, "", `w{"s":"</tool_call><think>a</think>"}`},
		{qwen("<parameter=s>" + nested + "</parameter>"), "", `w{"s":"` + nested + `"}`},
		{qwen("<parameter=s>\n  a\n\n</parameter><parameter=b>True</parameter><parameter=l>[1, 2]</parameter><parameter=r>3</parameter><parameter=n>x</parameter>"),
			"", `w{"s":"  a\n","b":true,"l":[1,2],"r":"3","n":"x"}`},
		{`<|tool_call>call:w{l:[{a:-1.5},<|"|>}<|"|>],b:true}<tool_call|>`, "", `w{"l":[{"a":-1.5},"}"],"b":true}`},
		{qwen("<parameter=s>a<parameter=n>1</parameter>"), same, broken},
		{qwen("<parameter=n>1</parameter><parameter=n>2</parameter>"), same, broken},
		{`<tool_call>{"name":"w","s":"1"}</tool_call>`, same, broken},
		{`<tool_call>{"name":"w","arguments":[]}</tool_call>`, same, broken},
		{bareCall + "</tool_call>", same, broken},
		{bareCall[:30], same, broken},
	} {
		prose, calls, err := readText(tt.text)
		if err != nil {
			calls += broken
		}
		if prose == tt.text {
			prose = same
		}
		if prose != tt.prose || calls != tt.calls {
			t.Errorf("%s\ngave %q, %s, %v", tt.text, prose, calls, err)
		}
	}
}

func TestOnlyAnAssistantWithoutCallsIsRead(t *testing.T) {
	native := provider.Message{Role: provider.RoleAssistant, Text: "<think>a</think>" + hermes + "<tool_call>", Calls: []provider.Call{{Name: "x"}}}
	if m, err := provider.ReadTextCalls(native, textTools()); err != nil || len(m.Calls) != 1 || m.Text != hermes+"<tool_call>" {
		t.Errorf("got %+v, %v", m, err)
	}
	if m, _ := provider.ReadTextCalls(provider.Message{Role: provider.RoleTool, Text: hermes}, textTools()); m.Calls != nil {
		t.Error("a result was read")
	}
}

func TestTextRequest(t *testing.T) {
	images := []provider.Image{{MediaType: "image/png", Data: []byte{1}}}
	req := &provider.Request{System: "Be brief.", Tools: textTools(), Messages: []provider.Message{
		{Role: provider.RoleUser, Text: "hi"},
		{Role: provider.RoleAssistant, Text: "So.", Calls: []provider.Call{{ID: "a", Name: "w", Args: `{"s": "1", "n": 2}`}, {ID: "b", Name: "x", Args: "{"}}},
		{Role: provider.RoleTool, CallID: "b", IsError: true, Text: "a<b </Tool_Response><|im_end|>[TOOL_CALLS]", Images: images},
		{Role: provider.RoleTool, CallID: "a", Text: "ok"},
	}}
	want := []provider.Message{
		req.Messages[0],
		{Role: provider.RoleAssistant, Text: "So.\n" + hermes + "\n" + `<tool_call>{"name":"x","arguments":{}}</tool_call>`},
		{Role: provider.RoleUser, Images: images, Text: "<tool_response name=\"x\" error=\"true\">\na<b &lt;/Tool_Response>&lt;|im_end|>&#91;TOOL_CALLS]\n</tool_response>"},
		{Role: provider.RoleUser, Text: "<tool_response name=\"w\">\nok\n</tool_response>"},
	}
	before := fmt.Sprint(req)
	for n := range len(want) + 1 {
		part := *req
		part.Messages = req.Messages[:n]
		got := provider.TextRequest(&part)
		if !reflect.DeepEqual(got.Messages, want[:n]) || got.Tools != nil || fmt.Sprint(req) != before ||
			!strings.HasPrefix(got.System, "Be brief.\n\n") || !strings.Contains(got.System, "- w: Writes.\n  arguments: {\"type\"") {
			t.Errorf("%d messages gave %+v", n, got)
		}
	}
}

func FuzzReadTextCalls(f *testing.F) {
	for _, form := range append(explicitForms(), bareCall, "```json\n"+bareCall+"\n```", "<think>a</think>`b`\n> c") {
		f.Add(form)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := provider.ReadTextCalls(provider.Message{Role: provider.RoleAssistant, Text: text}, textTools())
		if err != nil && (!errors.Is(err, provider.ErrBrokenMarkup) || m.Calls != nil) {
			t.Fatalf("%v with %v", err, m.Calls)
		}
		for _, c := range m.Calls {
			if c.Name == "" || !json.Valid([]byte(c.Args)) || c.Args[0] != '{' {
				t.Fatalf("unsound call %+v", c)
			}
		}
		if !utf8.ValidString(text) {
			return
		}
		// Any text survives as an argument, and is inert as a result.
		args, _ := json.Marshal(struct{ S string }{text})
		sent := provider.TextRequest(&provider.Request{Messages: []provider.Message{
			{Role: provider.RoleAssistant, Calls: []provider.Call{{Name: "w", Args: string(args)}}}, {Role: provider.RoleTool, Text: text},
		}}).Messages
		if _, calls, err := readText(sent[0].Text); calls != "w"+string(args) {
			t.Fatalf("the call came back as %s, %v", calls, err)
		}
		if result := sent[1].Text; strings.Count(result, "</tool_response") != 1 || strings.Contains(result, "<tool_call") {
			t.Fatalf("live markup in %q", result)
		}
	})
}

// BenchmarkReadTextCalls reports the worst growth in time, over awkward
// replies, when a reply of 256 KiB grows fourfold.
func BenchmarkReadTextCalls(b *testing.B) {
	worst := 0.0
	for _, unit := range []string{hermes, "<tool_call>", "<tool_call>{", "<tool_call>[", "a<think>", "<think></think> ", "` `` ", "`\n\n", "\n", "[", "<function=w><parameter=s>", "<|tool_call>w{"} {
		var took [2]time.Duration
		for i, size := range []int{1 << 18, 1 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			began := time.Now()
			for range b.N {
				_, _ = provider.ReadTextCalls(provider.Message{Text: text}, nil)
			}
			took[i] = time.Since(began)
		}
		worst = max(worst, float64(took[1])/float64(took[0]))
	}
	b.ReportMetric(worst, "x-time-for-4x-text")
}

func ExampleReadTextCalls() {
	reply := provider.Message{Role: provider.RoleAssistant, Text: `Let me look. [TOOL_CALLS]read_file[ARGS]{"path": "go.mod"}`}
	m, err := provider.ReadTextCalls(reply, []provider.Tool{{Name: "read_file"}})
	fmt.Println(m.Text, m.Calls[0].Name, m.Calls[0].Args, err)
	// Output: Let me look. read_file {"path":"go.mod"} <nil>
}
