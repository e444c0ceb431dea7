package anthropic

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

func decode(r *wire.Reply, event gjson.Result) (done bool, err error) {
	draft := func() *wire.Draft { return r.At(event.Get("index").Int()) }
	switch event.Get("type").Str {
	case "message_start":
		count(&r.Usage, event.Get("message.usage"))
	case "content_block_start":
		start(r, draft(), event.Get("content_block"))
	case "content_block_delta":
		d, delta := draft(), event.Get("delta")
		r.Write(d, cmp.Or(delta.Get("text").Str, delta.Get("partial_json").Str, delta.Get("thinking").Str))
		sign(r, d, delta)
	case "content_block_stop":
		stop(r, draft())
	case "message_delta":
		r.Stop = cmp.Or(event.Get("delta.stop_reason").Str, r.Stop)
		count(&r.Usage, event.Get("usage"))
	case "message_stop":
		return true, finish(r)
	case "message": // a gateway that does not stream
		for i, block := range event.Get("content").Array() {
			d := r.At(int64(i))
			start(r, d, block)
			stop(r, d)
		}
		r.Stop = event.Get("stop_reason").Str
		count(&r.Usage, event.Get("usage"))
		return true, finish(r)
	}
	return false, nil
}

func start(r *wire.Reply, d *wire.Draft, block gjson.Result) {
	r.Grow(len(block.Raw))
	switch block.Get("type").Str {
	case "text":
		d.Kind = wire.Text
		r.Write(d, block.Get("text").Str)
	case "thinking":
		d.Kind = wire.Thought
		r.Write(d, block.Get("thinking").Str)
		sign(r, d, block)
	case "redacted_thinking":
		d.Kind, d.Raw = wire.Thought, []byte(block.Raw)
	case "tool_use":
		d.Kind, d.Call = wire.Call, provider.Call{ID: block.Get("id").Str, Name: block.Get("name").Str, Args: block.Get("input").Raw}
	}
}

func sign(r *wire.Reply, d *wire.Draft, from gjson.Result) {
	n, _ := d.Signature.WriteString(from.Get("signature").Str)
	r.Grow(n)
}

func stop(r *wire.Reply, d *wire.Draft) {
	switch {
	case d.Done:
	case d.Kind == wire.Call && d.Body.Len() == 0:
		r.Write(d, d.Call.Args)
	case d.Kind == wire.Thought && d.Signature.Len() > 0: // unsigned thinking cannot go back
		d.Raw = wire.AppendString([]byte(`{"type":"thinking","thinking":`), d.Body.String())
		d.Raw = append(wire.AppendString(append(d.Raw, `,"signature":`...), d.Signature.String()), '}')
	}
	d.Done = true
}

// count takes the running totals that an event has.
func count(u *provider.Usage, usage gjson.Result) {
	u.InputTokens = cmp.Or(wire.Count(usage.Get("input_tokens")), u.InputTokens)
	u.CacheReadTokens = cmp.Or(wire.Count(usage.Get("cache_read_input_tokens")), u.CacheReadTokens)
	u.CacheWriteTokens = cmp.Or(wire.Count(usage.Get("cache_creation_input_tokens")), u.CacheWriteTokens)
	if output := usage.Get("output_tokens"); output.Type == gjson.Number {
		u.OutputTokens = wire.Count(output)
	}
}

func finish(r *wire.Reply) error {
	switch r.Stop {
	case "end_turn", "tool_use", "stop_sequence":
	case "max_tokens":
		r.Truncated = true
	case "refusal":
		return wire.Errorf(provider.ContentFilter, "the model refused to answer")
	case "model_context_window_exceeded":
		return wire.Errorf(provider.ContextOverflow, "the context filled up before the reply was finished")
	default:
		return wire.Errorf(provider.Unavailable, "the service did not finish the reply: %s", cmp.Or(r.Stop, "no reason given"))
	}
	return nil
}
