package tools

import (
	"cmp"
	"context"
	"time"

	"github.com/jinn/jinn/tools/internal/lsp"
)

// serverIdle is how long a language server is kept without a query.
const serverIdle = 10 * time.Minute

// LSPQueryArgs are the arguments of lsp_query.
type LSPQueryArgs struct {
	Action    string  `json:"action" enum:"definition,references,hover,symbols,diagnostics,rename"`
	Path      string  `json:"path"`
	Symbol    string  `json:"symbol,omitempty" jsonschema:"A name declared in the file, or used on line"`
	Line      int     `json:"line,omitempty"`
	Character int     `json:"character,omitempty" jsonschema:"From 1, like line"`
	NewName   string  `json:"new_name,omitempty"`
	Timeout   float64 `json:"timeout,omitempty" jsonschema:"Seconds, default 60"`
}

func (d *Dispatcher) lspQuery() Tool {
	return Func("lsp_query", "Ask a language server about code. rename only shows a diff.", func(ctx context.Context, a LSPQueryArgs) (Result, error) {
		if a.Timeout < 0 || a.Timeout > 600 {
			return Result{}, invalidArgs("give up to 600 seconds", "timeout %v is out of range", a.Timeout)
		}
		answer, err := d.servers.Run(ctx, lsp.Query{
			Action: a.Action, Path: a.Path, Line: a.Line, Character: a.Character, Symbol: a.Symbol, NewName: a.NewName,
			Timeout: time.Duration(cmp.Or(a.Timeout, 60) * float64(time.Second)),
		})
		if err != nil {
			return Result{}, err
		}
		result := Result{Text: answer.Text, Meta: Meta{Truncated: answer.Truncated}}
		if answer.Diff != "" {
			result = diffResult(answer.Text, answer.Diff)
		}
		if result.Meta.TotalCount = answer.Total; answer.Note != "" {
			result.Text, result.Meta.Truncated = answer.Note+"\n"+result.Text, true
		}
		return result, nil
	}, ReadOnly())
}
