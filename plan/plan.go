// Package plan runs condition-gated plan trees, so that a model or a host can
// take several dependent steps in one call. Each operation goes through the
// dispatcher like any other call.
package plan

import (
	"encoding/json"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools"
)

// The limits of one run. Nested plans share them.
const (
	defaultMaxDepth = 8
	maxOperations   = 256
)

// A Tree is a plan.
type Tree struct {
	Root  string `json:"root" jsonschema:"Id of the first node"`
	Nodes []Node `json:"nodes"`
	// Cwd is where shell operations run and fileExists looks.
	Cwd      string `json:"cwd,omitempty" jsonschema:"For shell and fileExists only"`
	MaxDepth int    `json:"max_depth,omitempty" jsonschema:"Default 8"`
	Force    bool   `json:"force,omitempty" jsonschema:"Dangerous operations need force here and on the node"`
}

// A Node is a group of operations and the ways on from it.
type Node struct {
	ID       string `json:"id"`
	Commands []Op   `json:"commands"`
	Parallel bool   `json:"parallel,omitempty"`
	Mutates  bool   `json:"mutates,omitempty" jsonschema:"Needed for anything but reading"`
	Force    bool   `json:"force,omitempty"`
	Edges    []Edge `json:"edges,omitempty" jsonschema:"Tested against the last operation; the first match wins"`
}

// An Op is either a shell command or a tool call.
type Op struct {
	Shell string          `json:"shell,omitempty"`
	Tool  string          `json:"tool,omitempty"`
	Args  json.RawMessage `json:"args,omitempty"`
}

// An Edge leads to another node if its condition holds.
type Edge struct {
	When Condition `json:"when"`
	To   string    `json:"to"`
}

// Kind is the kind of a Condition.
type Kind string

// The kinds of condition.
const (
	ExitCode   Kind = "exitCode"   // compare the exit status with Value
	FileExists Kind = "fileExists" // Path exists
	JSONPath   Kind = "jsonPath"   // compare the output's field Path with Value
	Numeric    Kind = "numeric"    // compare the number that Extract captures with Value
	Match      Kind = "match"      // Regex matches the output; cannot lead to a mutating node
	Always     Kind = "always"     // always holds
)

// A Condition tests the last operation of a node.
type Condition struct {
	Kind Kind `json:"kind" enum:"exitCode,fileExists,jsonPath,numeric,match,always"`
	// Op defaults to eq.
	Op      string `json:"op,omitempty" enum:"eq,ne,lt,lte,gt,gte"`
	Value   any    `json:"value,omitempty" jsonschema:"Number, string or boolean to compare with"`
	Path    string `json:"path,omitempty" jsonschema:"File path, or dotted JSON path"`
	Extract string `json:"extract,omitempty" jsonschema:"Regex that captures a number"`
	Regex   string `json:"regex,omitempty"`
	Stream  string `json:"stream,omitempty" enum:"stdout,stderr"`
	Negate  bool   `json:"negate,omitempty"`
}

// A StopReason says why a run ended.
type StopReason string

// The stop reasons. Only the first two make a successful call.
const (
	Leaf            StopReason = "leaf"             // the node has no edges
	NoEdgeMatch     StopReason = "no_edge_match"    // none of its edges matched
	MaxDepth        StopReason = "max_depth"        // the next node is too deep
	MutationBlocked StopReason = "mutation_blocked" // a gate or the Approver refused an operation
	Aborted         StopReason = "aborted"          // the context ended
	ResourceLimit   StopReason = "resource_limit"   // 256 operations have run
	Failed          StopReason = "error"            // a failure that no edge can act on
)

// A Run is the record of a walk through a Tree.
type Run struct {
	Transcript []NodeResult `json:"transcript"`
	PathTaken  []string     `json:"path_taken"`
	// DepthReached is the depth at which the run stopped. The root's is 0.
	DepthReached   int        `json:"depth_reached"`
	StoppedReason  StopReason `json:"stopped_reason"`
	EdgesEvaluated int        `json:"edges_evaluated"`
	EdgesMatched   int        `json:"edges_matched"`
}

// A NodeResult is what one node's operations gave.
type NodeResult struct {
	NodeID string     `json:"node_id"`
	Depth  int        `json:"depth"`
	Ops    []OpResult `json:"ops"`
}

// An OpResult is the outcome of one operation.
type OpResult struct {
	// OK is false if the call failed or its command ended in an error.
	OK             bool           `json:"ok"`
	Result         string         `json:"result,omitempty"`
	Error          string         `json:"error,omitempty"`
	Code           tools.Code     `json:"error_code,omitempty"`
	Classification classify.Class `json:"classification,omitempty"`
	Risk           classify.Risk  `json:"risk,omitempty"`
	// ExitCode is a command's exit status. For a tool it is 0, or 1 on failure.
	ExitCode int `json:"exit_code"`
	// UndoID names the operation's change of files, if it made one.
	UndoID string `json:"undo_id,omitempty"`
	// Nested is the run of a nested plan.
	Nested *Run `json:"plan_run,omitempty"`

	output     string
	suggestion string
	unstarted  bool // a shell command that gave no exit status to test
}
