package coach

import "github.com/jinn/jinn/provider"

// kinds are what a small model chooses from in place of declaring a scope, whose
// schema is beyond it. The last is offered only if there is something to cancel.
var kinds = []struct{ name, description, scope string }{
	{"look_up", "Find the answer to a question.", `{"needs":[]}`},
	{"edit_files", "Create, fix, change or delete code or files.", `{"needs":["file"]}`},
	{"run_command", "Run a program, or take some other action.", `{"needs":["command"]}`},
	{"cancel", "Stop, and drop the earlier request.", `{"needs":[],"withdraws":true}`},
}

// KindQuestion asks which kind a request is. The model answers by calling the
// tool of that name. continues is set if an earlier request is not finished.
func KindQuestion(request string, continues bool) *provider.Request {
	req := &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser, Text: request}}, RequireCall: true}
	for _, kind := range kinds {
		req.Tools = append(req.Tools, provider.Tool{Name: kind.name, Description: kind.description, Schema: []byte(`{"type":"object","properties":{}}`)})
	}
	if !continues {
		req.Tools = req.Tools[:len(kinds)-1]
	}
	return req
}

// Declare turns the calls that answer [KindQuestion] into calls of the tool that
// declares a scope.
func Declare(calls []provider.Call, scopeTool string) {
	for i, call := range calls {
		for _, kind := range kinds {
			if call.Name == kind.name {
				calls[i] = provider.Call{ID: call.ID, Name: scopeTool, Args: kind.scope}
			}
		}
	}
}
