package tools

import (
	"context"
	"encoding/json"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fault"
)

// A Call is a request that has been validated and rated.
type Call struct {
	// ID is unique to this run of the call. It is the undo id of its change.
	ID string `json:"id"`
	// Parent is the ID of the call that made this one, as a plan does.
	Parent string `json:"parent,omitempty"`
	Tool   string `json:"tool"`
	// Args is canonical: calls that mean the same have the same bytes.
	Args     json.RawMessage `json:"args"`
	ReadOnly bool            `json:"readOnly,omitempty"`
	Risk     classify.Risk   `json:"risk"`
	Reason   string          `json:"reason,omitempty"`
	// Composite is true if the call's only effects are the calls that it makes.
	Composite bool `json:"composite,omitempty"`
	// Journaled is true if its only effects are the changes that its result lists.
	Journaled bool `json:"journaled,omitempty"`
	// Network is true if the call leaves the machine.
	Network bool `json:"network,omitempty"`
	// Key is what [IdempotencyKey] gives the tool.
	Key string `json:"key,omitempty"`
}

// A Decision is an Approver's answer.
type Decision int

// The decisions.
const (
	Deny  Decision = iota // refuse the call; a model is told and goes on
	Allow                 // run it
	Ask                   // pause the session until someone answers
)

// An Approver decides on each dangerous call that comes with force. With none,
// the host's own force is honoured and a model's is denied. It may be called
// concurrently, and may block until ctx ends.
type Approver func(ctx context.Context, call Call) Decision

// A Policy narrows what the calls made under a context may do.
type Policy struct {
	// Untrusted makes force a request to the Approver, as a model's is.
	Untrusted bool
	// ReadOnly refuses mutations. Shell commands that are not dangerous still
	// run if the sandbox can keep them from writing to the workspace.
	ReadOnly bool
	// SafeOnly refuses every call that is not read-only.
	SafeOnly bool
	// NoForce refuses dangerous calls, whatever they ask for.
	NoForce bool
	// NoNetwork refuses tools that leave the machine.
	NoNetwork bool
}

// A Supervisor watches the calls made under a context, nested ones too. A
// session is one. Its methods may be called concurrently.
type Supervisor interface {
	// Begin runs once policy has allowed the call and before it starts. It
	// may set call.Key. An error refuses the call.
	Begin(ctx context.Context, call *Call) error
	// Review sees the files that a file tool is about to change. An error
	// refuses the change.
	Review(ctx context.Context, call *Call, edits []Edit) error
	// End runs after every call that Begin accepted, even if ctx has ended.
	// It may add to the result.
	End(ctx context.Context, call *Call, result *Result)
	// Seen returns the checksum that the caller last saw for a file.
	Seen(path string) (sha256 string, ok bool)
}

// An Edit is a proposed change of one file. Nil content means no file.
type Edit struct {
	Path          string
	Before, After []byte
}

// authority travels in the context, so that a nested call can only inherit it.
type authority struct {
	Policy
	supervisor Supervisor
	approved   bool
	// These describe the running call.
	dispatcher *Dispatcher
	call       *Call
}

type authorityKey struct{}

func authorityOf(ctx context.Context) authority {
	a, _ := ctx.Value(authorityKey{}).(authority)
	return a
}

func (a authority) into(ctx context.Context) context.Context {
	return context.WithValue(ctx, authorityKey{}, a)
}

// Restrict adds p to the policy of ctx. Nothing lifts a restriction.
func Restrict(ctx context.Context, p Policy) context.Context {
	a := authorityOf(ctx)
	a.Untrusted = a.Untrusted || p.Untrusted
	a.SafeOnly = a.SafeOnly || p.SafeOnly
	a.ReadOnly = a.ReadOnly || p.ReadOnly || p.SafeOnly
	a.NoForce = a.NoForce || p.NoForce
	a.NoNetwork = a.NoNetwork || p.NoNetwork
	return a.into(ctx)
}

// Supervise puts the calls made under ctx in the care of s, as top-level
// calls. The policy of ctx stays.
func Supervise(ctx context.Context, s Supervisor) context.Context {
	return authority{Policy: authorityOf(ctx).Policy, supervisor: s}.into(ctx)
}

// Approved marks the call made with the returned context as one that someone
// has already allowed. The calls that it makes in turn are not covered.
func Approved(ctx context.Context) context.Context {
	a := authorityOf(ctx)
	a.approved = true
	return a.into(ctx)
}

// IdempotencyKey returns a key for the running call, to pass to services that
// drop duplicates. A session reuses the key when it repeats a call whose
// outcome was lost in a crash.
func IdempotencyKey(ctx context.Context) string {
	if call := authorityOf(ctx).call; call != nil {
		return call.Key
	}
	return ""
}

// Invoke makes a call from inside a running tool, with that tool's authority.
func Invoke(ctx context.Context, req Request) (Result, error) {
	d := authorityOf(ctx).dispatcher
	if d == nil {
		return Failure(errNoTool()), errNoTool()
	}
	return d.Call(ctx, req)
}

// Inspect is [Dispatcher.Inspect] from inside a running tool.
func Inspect(ctx context.Context, req Request) (Call, error) {
	d := authorityOf(ctx).dispatcher
	if d == nil {
		return Call{}, errNoTool()
	}
	return d.Inspect(ctx, req)
}

func errNoTool() error {
	return &Error{Code: ErrInvalidRequest, Message: "a nested call was made outside a tool", Suggestion: "pass the context that the tool was called with"}
}

// permit applies the policy to a call.
func (p Policy) permit(c *prepared) error {
	call := &c.call
	switch {
	case p.NoNetwork && c.tool.network:
		return fault.New(fault.Blocked, "call it on its own, outside any plan", "blocked: %s uses the public network, which is not allowed here", call.Tool)
	case p.ReadOnly && !call.ReadOnly && (p.SafeOnly || call.Risk == classify.Dangerous || !c.tool.confined):
		return fault.New(fault.Blocked, "use calls that only read", "blocked: read-only here, and this %s call is rated %s — %s", call.Tool, call.Risk, call.Reason)
	case call.Risk != classify.Dangerous:
		return nil
	case p.NoForce:
		return fault.New(fault.Blocked, "set force:true on both the plan and the node, or use a less-destructive command", "blocked by risk classifier: dangerous — %s", call.Reason)
	case !c.force:
		return fault.New(fault.Blocked, "pass force:true in args to override, or use a less-destructive command", "blocked by risk classifier: dangerous — %s", call.Reason)
	}
	return nil
}

// authorize applies the policy, then the Approver.
func (d *Dispatcher) authorize(ctx context.Context, a authority, c *prepared) error {
	if err := a.permit(c); err != nil || c.call.Risk != classify.Dangerous || a.approved {
		return err
	}
	decision := Allow
	if d.approver != nil {
		decision = d.approver(ctx, c.call)
	} else if a.Untrusted {
		decision = Deny
	}
	switch decision {
	case Allow:
		return nil
	case Ask:
		return fault.New(fault.ApprovalRequired, "make this call on its own in a session, which can wait for the answer", "approval required: dangerous — %s", c.call.Reason)
	default:
		return fault.New(fault.Blocked, "use a less-destructive way, or tell the user what needs their consent", "denied by the host: dangerous — %s", c.call.Reason)
	}
}
