package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fault"
)

// A Decision is the answer of an [Approver] or a hook.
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
	Untrusted bool `json:"untrusted,omitempty"`
	// ReadOnly refuses mutations. Shell commands that are not dangerous still
	// run if the sandbox can keep them from writing to the workspace.
	ReadOnly bool `json:"readOnly,omitempty"`
	// SafeOnly refuses every call that is not read-only.
	SafeOnly bool `json:"safeOnly,omitempty"`
	// NoForce refuses dangerous calls, whatever they ask for.
	NoForce bool `json:"noForce,omitempty"`
	// NoNetwork refuses tools that leave the machine.
	NoNetwork bool `json:"noNetwork,omitempty"`
	// Tools names the only tools that may be called. Nil means all of them.
	Tools []string `json:"tools,omitzero"`
}

// And returns the policy that refuses whatever p or q refuses.
func (p Policy) And(q Policy) Policy {
	p.Untrusted = p.Untrusted || q.Untrusted
	p.SafeOnly = p.SafeOnly || q.SafeOnly
	p.ReadOnly = p.ReadOnly || q.ReadOnly || p.SafeOnly
	p.NoForce = p.NoForce || q.NoForce
	p.NoNetwork = p.NoNetwork || q.NoNetwork
	if p.Tools == nil {
		p.Tools = q.Tools
		return p
	}
	p.Tools = slices.DeleteFunc(slices.Clone(p.Tools), func(name string) bool { return !q.Allows(name) })
	return p
}

// Allows reports whether Tools leaves the named tool in reach.
//
//go:noinline
func (p Policy) Allows(tool string) bool {
	return p.Tools == nil || slices.Contains(p.Tools, tool)
}

// Restrict adds p to the policy of ctx. Nothing lifts a restriction. A session
// logs the policy that Resume was called with, and keeps it until the goal ends.
func Restrict(ctx context.Context, p Policy) context.Context {
	a := authorityOf(ctx)
	a.Policy = a.And(p)
	return a.into(ctx)
}

// PolicyOf returns the sum of the restrictions on ctx.
//
//go:noinline
func PolicyOf(ctx context.Context) Policy { return authorityOf(ctx).Policy }

// CanConsent reports whether a model's dangerous call has anyone to decide on it.
func (d *Dispatcher) CanConsent() bool { return d.approver != nil }

// permit applies the policy to a call.
func (d *Dispatcher) permit(a authority, p *prepared) error {
	call := &p.call
	dangerous := call.Risk == classify.Dangerous
	keptFromWriting := call.ReadOnly || p.tool.confined && !a.SafeOnly && !dangerous
	switch {
	case !a.Allows(call.Tool) && !a.caller.Runtime && !p.tool.callers:
		return fault.New(fault.Blocked, "use one of: "+strings.Join(a.Tools, ", "), "blocked: %s is not allowed here", call.Tool)
	case a.NoNetwork && p.tool.network:
		return fault.New(fault.Blocked, "call it on its own, outside any plan", "blocked: %s uses the public network, which is not allowed here", call.Tool)
	case a.ReadOnly && !keptFromWriting:
		return fault.New(fault.Blocked, "use calls that only read", "blocked: read-only here, and this %s call is rated %s — %s", call.Tool, call.Risk, call.Reason)
	case !dangerous, p.force && !a.NoForce:
		return nil
	}
	return fault.New(fault.Blocked, d.wayPastDanger(a), "blocked by risk classifier: dangerous — %s", call.Reason)
}

const noConsent = "find a way that needs no consent, or tell the user what needs theirs"

// wayPastDanger suggests force only where force can work.
func (d *Dispatcher) wayPastDanger(a authority) string {
	switch {
	case a.Untrusted && !d.CanConsent():
		return noConsent
	case a.NoForce && a.running == nil:
		return noConsent
	case a.NoForce:
		return "set force:true on both the plan and the node, or use a less-destructive command"
	}
	return "pass force:true in args to override, or use a less-destructive command"
}

// consent asks the Approver about a dangerous call, and then waits for a person
// if the Approver or a hook has asked for one.
func (d *Dispatcher) consent(ctx context.Context, a authority, r *running, hooks Verdict) error {
	if a.caller.Runtime {
		return nil
	}
	wait := Wait{Kind: WaitApproval, Call: *r.call, Reason: hooks.Reason}
	if r.hasAnswer(wait) {
		return r.approval(wait)
	}
	if r.call.Risk == classify.Dangerous {
		decision := d.approve(ctx, a, *r.call)
		// Once a person has been asked, only an Allow ends the wait without them.
		if decision == Ask || decision != Allow && r.wasAsked(wait) {
			wait.Reason = "dangerous — " + r.call.Reason
			return r.approval(wait)
		}
		if decision != Allow {
			return fault.New(fault.Blocked, noConsent, "denied by the host: dangerous — %s", r.call.Reason)
		}
	} else if r.wasAsked(wait) {
		wait.Reason = r.resumed.Wait.Reason
		return r.approval(wait)
	}
	if hooks.Decision == Ask {
		return r.approval(wait)
	}
	return nil
}

func (d *Dispatcher) approve(ctx context.Context, a authority, call Call) Decision {
	switch {
	case d.approver != nil:
		return d.approver(ctx, call)
	case a.Untrusted:
		return Deny
	}
	return Allow
}
