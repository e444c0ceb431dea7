package wire

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/jinn/jinn/provider"
)

func TestCategorize(t *testing.T) {
	says := func(message string) string { return `{"error":{"message":"` + message + `"}}` }
	for _, tt := range []struct {
		status  int
		body    string
		want    provider.Category
		context int
	}{
		{401, says("Authentication Fails"), provider.Auth, 0},
		{403, says("not allowed"), provider.Auth, 0},
		{403, says("Monthly quota reached"), provider.Quota, 0},
		{402, "", provider.Quota, 0},
		{429, `{"error":{"message":"no","type":"insufficient_quota"}}`, provider.Quota, 0},
		{429, `{"error":{"message":"no","details":{"error_code":"enforced_spend_limit_reached"}}}`, provider.Quota, 0},
		{400, says("Your credit balance is too low"), provider.Quota, 0},
		{429, says("Rate limit reached; see your billing page for a higher quota"), provider.RateLimit, 0},
		{504, "<html>Gateway Time-out</html>", provider.Timeout, 0},
		{502, "<html>Bad Gateway</html>", provider.Unavailable, 0},
		{503, `{"error":"server busy"}`, provider.Unavailable, 0},
		{529, says("Overloaded"), provider.Unavailable, 0},
		{400, says("Content Exists Risk"), provider.ContentFilter, 0},
		{422, `{"detail":"bad field"}`, provider.BadRequest, 0},
		{404, says("model not found"), provider.BadRequest, 0},
		{501, says("not supported"), provider.BadRequest, 0},
		{400, says("gemma does not support tools"), provider.ToolContract, 0},
		{500, says("tools param requires --jinja flag"), provider.ToolContract, 0},
		{400, `{"object":"error","message":"auto tool choice requires --enable-auto-tool-choice"}`, provider.ToolContract, 0},
		{400, says("This model's Maximum Context Length is 1048576 tokens. You requested 2000000"), provider.ContextOverflow, 1048576},
		{400, `{"error":{"code":400,"message":"too big","type":"exceed_context_size_error","n_prompt_tokens":8922,"n_ctx":2048}}`, provider.ContextOverflow, 2048},
		{400, says("prompt is too long: 250000 tokens > 200000 maximum"), provider.ContextOverflow, 200000},
		{400, `{"error":"Trying to keep the first 9000 tokens, with context length of only 4096 tokens"}`, provider.ContextOverflow, 4096},
		{400, `{"error":"the input length exceeds the context length"}`, provider.ContextOverflow, 0},
		{413, "", provider.ContextOverflow, 0},
		{0, `{"error":{"message":"no","code":401}}`, provider.Auth, 0},
		{0, `{"error":{"message":"no","type":"rate_limit_error"}}`, provider.RateLimit, 0},
		{0, says("the runner crashed"), provider.Unavailable, 0},
	} {
		got := Categorize(tt.status, nil, []byte(tt.body))
		if got.Category != tt.want || got.ContextTokens != tt.context || got.Message == "" || got.Message[0] == '{' {
			t.Errorf("%d %s: got %+v, want %s and %d", tt.status, tt.body, *got, tt.want, tt.context)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for _, tt := range []struct {
		ms, after string
		want      time.Duration
	}{
		{"", "", 0}, {"", "soon", 0}, {"", "-3", 0}, {"", "NaN", 0},
		{"", "1.5", 1500 * time.Millisecond}, {"250", "9", 250 * time.Millisecond}, {"", "1e30", 1e9 * time.Second},
		{"", "Mon, 02 Jan 2006 15:04:35 GMT", 30 * time.Second}, {"", "Mon, 02 Jan 2006 15:00:00 GMT", 0},
	} {
		h := http.Header{"Retry-After-Ms": {tt.ms}, "Retry-After": {tt.after}, "Date": {"Mon, 02 Jan 2006 15:04:05 GMT"}}
		if got := Categorize(429, h, nil).RetryAfter; got != tt.want {
			t.Errorf("%v: got %v, want %v", h, got, tt.want)
		}
	}
}

func TestDeepArgumentsAreRefused(t *testing.T) {
	if IsObject(`{"a":` + strings.Repeat("[", 16<<20) + "}") {
		t.Error("accepted")
	}
}

func FuzzAppendString(f *testing.F) {
	for c := range 256 {
		f.Add(strings.Repeat("a", c%9) + string([]byte{byte(c)}) + "12345678 é\u2028😀\xf0\x9f")
	}
	f.Fuzz(func(t *testing.T, s string) {
		quoted := AppendString([]byte(" "), s)
		var got string
		if err := json.Unmarshal(quoted, &got); err != nil || !utf8.Valid(quoted) || got != string([]rune(s)) {
			t.Fatalf("%q became %q: %v", s, quoted, err)
		}
	})
}
