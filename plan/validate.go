package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jinn/jinn/tools"
)

const (
	maxNodes   = 1000
	maxNesting = 32
)

//go:noinline
func invalid(suggestion, format string, args ...any) error {
	return &tools.Error{Code: tools.ErrInvalidArgs, Message: "invalid plan: " + fmt.Sprintf(format, args...), Suggestion: suggestion}
}

// validate checks all of a tree, nested plans too, so that a mistake in a late
// node does not show only after earlier ones have had their effects.
func validate(ctx context.Context, tree Tree, nesting int) error {
	if len(tree.Nodes) > maxNodes || nesting > maxNesting {
		return &tools.Error{Code: tools.ErrLimitExceeded, Suggestion: "split the plan",
			Message: fmt.Sprintf("a plan has at most %d nodes and %d levels of nesting", maxNodes, maxNesting)}
	}
	if tree.MaxDepth < 0 {
		return invalid("leave it out for the default", "max_depth is negative")
	}
	nodes := map[string]*Node{}
	for i, node := range tree.Nodes {
		if node.ID == "" || nodes[node.ID] != nil {
			return invalid("give each node its own id", "node %d has an empty or repeated id %q", i+1, node.ID)
		}
		nodes[node.ID] = &tree.Nodes[i]
	}
	if nodes[tree.Root] == nil {
		return invalid("set root to the id of a node", "no node has the root id %q", tree.Root)
	}
	for _, node := range tree.Nodes {
		if err := validateNode(ctx, node, nodes, nesting); err != nil {
			return err
		}
	}
	return nil
}

func validateNode(ctx context.Context, node Node, nodes map[string]*Node, nesting int) error {
	if len(node.Commands) == 0 {
		return invalid("give each node at least one operation", "node %q has no commands", node.ID)
	}
	for i, op := range node.Commands {
		if err := validateOp(ctx, op, nesting); err != nil {
			if e, ok := errors.AsType[*tools.Error](err); ok {
				e.Message = fmt.Sprintf("node %q, operation %d: %s", node.ID, i+1, e.Message)
			}
			return err
		}
	}
	for _, edge := range node.Edges {
		target := nodes[edge.To]
		if target == nil {
			return invalid("point each edge at the id of a node", "node %q has an edge to the unknown node %q", node.ID, edge.To)
		}
		if edge.When.Kind == Match && target.Mutates {
			return invalid("gate it with exitCode, fileExists, jsonPath or numeric", "a match condition is low-confidence and cannot gate the mutating node %q", edge.To)
		}
		if err := edge.When.validate(); err != nil {
			return invalid("fix the condition", "node %q, edge to %q: %v", node.ID, edge.To, err)
		}
	}
	return nil
}

func validateOp(ctx context.Context, op Op, nesting int) error {
	hasArgs := len(op.Args) > 0 && string(op.Args) != "{}"
	if (strings.TrimSpace(op.Shell) == "") == (op.Tool == "") || op.Shell != "" && hasArgs {
		return invalid("set either shell, or tool with args", "an operation needs exactly one of shell and tool")
	}
	if op.Tool == "" {
		return nil
	}
	// The gates are applied when an operation is reached, not here.
	call, err := tools.Inspect(ctx, tools.Request{Tool: op.Tool, Args: op.Args})
	switch {
	case call.Network:
		return &tools.Error{Code: tools.ErrBlocked, Message: op.Tool + " uses the public network, which no plan may", Suggestion: "call it on its own, outside any plan"}
	case call.Tool == "":
		return err
	case op.Tool != ToolName:
		return nil
	}
	var nested Args
	if err := json.Unmarshal(call.Args, &nested); err != nil {
		return err
	}
	return validate(ctx, nested.Plan, nesting+1)
}
