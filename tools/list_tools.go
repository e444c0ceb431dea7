package tools

import (
	"context"
	"slices"
)

// ListToolsArgs are the arguments of list_tools.
type ListToolsArgs struct {
	Name string `json:"name,omitempty" jsonschema:"Only this tool"`
}

func (d *Dispatcher) listTools() Tool {
	return Func("list_tools", "List the tools with their argument schemas.", func(_ context.Context, a ListToolsArgs) (Result, error) {
		defs := slices.DeleteFunc(d.Definitions(), func(def Definition) bool { return a.Name != "" && def.Name != a.Name })
		if len(defs) == 0 {
			return Result{}, d.unknownTool(a.Name)
		}
		return jsonResult(struct {
			Tools []Definition `json:"tools"`
		}{defs})
	}, ReadOnly())
}
