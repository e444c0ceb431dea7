package wiretest

import (
	"strings"
	"testing"
)

func TestChatRules(t *testing.T) {
	const valid = `{"model":"deepseek-flash","stream":true,"stream_options":{"include_usage":true},
		"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}],
		"messages":[{"role":"user","content":"hi"},
		{"role":"assistant","content":"","reasoning_content":"hm","tool_calls":[{"type":"function","id":"abcdefghi","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"abcdefghi","content":"ok"}]}`
	if _, err := ParseChat([]byte(strings.NewReplacer("deepseek", "qwen", `"hm"`, `""`).Replace(valid))); err != nil {
		t.Errorf("only DeepSeek needs reasoning: %v", err)
	}
	for _, tt := range [][3]string{
		{`"hm"`, `""`, "must be passed back"},
		{`"{}"`, `"{"`, "must be an object"},
		{`"id":"abcdefghi"`, `"id":"a"`, "call id"},
		{`"tool_call_id":"a`, `"tool_call_id":"z`, "without a call"},
		{`"hi"`, `""`, "empty message"},
		{`"stream":`, `"streams":`, "unknown field"},
	} {
		if _, err := ParseChat([]byte(strings.Replace(valid, tt[0], tt[1], 1))); err == nil || !strings.Contains(err.Error(), tt[2]) {
			t.Errorf("with %s: got %v, want %q", tt[1], err, tt[2])
		}
	}
}
