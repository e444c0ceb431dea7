package agentcli

import (
	"errors"
	"strings"
	"testing"

	"github.com/jinn/jinn/provider"
)

func FuzzEvents(f *testing.F) {
	f.Add(`{"type":"item.completed","item":{"type":"agent_message","text":"a"}}
{"type":"turn.completed","usage":{"input_tokens":1,"cached_input_tokens":9}}`)
	f.Add(`{"type":"turn.failed","error":{"message":"status 429"}}`)
	f.Add(`{"type":"system","subtype":"init","tools":[]}
{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"a"}}}
{"type":"result","subtype":"success","is_error":false,"result":"a","usage":{"output_tokens":-1}}`)
	f.Fuzz(func(t *testing.T, output string) {
		for i, read := range []func(*turn, []byte) (bool, error){readCodex, readClaude} {
			got, err := follow(strings.NewReader(output), read, func() {})
			if failure, ok := errors.AsType[*provider.Error](err); err != nil && (!ok || failure.Category == "" || got.done) {
				t.Fatalf("error %v, done %v", err, got.done)
			}
			if u := got.usage; min(u.InputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.OutputTokens) < 0 {
				t.Fatalf("usage %+v", u)
			}
			if i == 1 && got.done && !got.checked {
				t.Fatal("took an answer from a run whose tools were not checked")
			}
		}
	})
}
