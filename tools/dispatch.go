package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"runtime/debug"
	"strings"

	"github.com/google/uuid"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/args"
	"github.com/jinn/jinn/tools/internal/fault"
)

// A Request asks for one tool call.
type Request struct {
	Tool string `json:"tool"`
	// Args is a struct, a map, or JSON as a json.RawMessage, []byte or string.
	Args any `json:"args,omitempty"`
	// Force stands in for the force argument, for any tool.
	Force bool `json:"-"`
	// IdempotencyKey is passed on to the tool. It defaults to the call's id.
	IdempotencyKey string `json:"-"`
}

// prepared is a call that is ready to be authorised.
type prepared struct {
	call  Call
	tool  *Tool
	force bool
	rated bool // the tool stated a risk, so the envelope shows it
	run   func(context.Context) (Result, error)
}

// Call is the one gate: it validates, rates, authorises, journals, runs and
// records a call. The Result is always filled in. If it is not OK, the error
// is an [*Error] that says the same.
func (d *Dispatcher) Call(ctx context.Context, req Request) (Result, error) {
	result, err := d.dispatch(ctx, req)
	if err != nil {
		e := coded(err)
		result.fail(e)
		return result, e
	}
	return result, nil
}

func (d *Dispatcher) dispatch(ctx context.Context, req Request) (result Result, err error) {
	defer d.contain(req.Tool, &err)
	ctx, leave, err := d.enter(ctx)
	if err != nil {
		return Result{}, err
	}
	defer leave()

	p, err := d.prepare(req)
	if err != nil {
		return Result{}, err
	}
	if p.rated {
		defer func() { result.Risk = cmp.Or(result.Risk, p.call.Risk) }()
	}
	a := authorityOf(ctx)
	if a.call != nil {
		p.call.Parent = a.call.ID
	}
	if err := d.authorize(ctx, a, p); err != nil {
		return Result{}, err
	}
	// No call sees, or builds on, a change that a crash left half made.
	if err := cmp.Or(ctx.Err(), d.files.Recover(ctx)); err != nil {
		return Result{}, err
	}
	if a.supervisor != nil {
		if err := a.supervisor.Begin(ctx, &p.call); err != nil {
			return Result{}, err
		}
	}

	a.dispatcher, a.call, a.approved = d, &p.call, false
	result, err = d.run(a.into(ctx), p)
	if result.OK = err == nil; !result.OK {
		result.fail(coded(err))
	}
	d.log.DebugContext(ctx, "tool call", "tool", req.Tool, "id", p.call.ID, "ok", result.OK, "code", string(result.Code))
	if a.supervisor != nil {
		a.supervisor.End(ctx, &p.call, &result)
	}
	return result, err
}

// Inspect validates and rates a request without running it. If the policy of
// ctx would refuse the call, it returns the call along with that error.
func (d *Dispatcher) Inspect(ctx context.Context, req Request) (call Call, err error) {
	defer d.contain(req.Tool, &err)
	p, err := d.prepare(req)
	if err != nil {
		return Call{}, coded(err)
	}
	if err := authorityOf(ctx).permit(p); err != nil {
		return p.call, coded(err)
	}
	return p.call, nil
}

func (d *Dispatcher) prepare(req Request) (*prepared, error) {
	tool := d.byName[req.Tool]
	if tool == nil {
		return nil, d.unknownTool(req.Tool)
	}
	schema, err := tool.schema()
	if err != nil {
		return nil, err
	}
	raw, err := args.Encode(req.Args)
	if err != nil {
		return nil, err
	}
	if len(raw) > d.limits.RequestBytes {
		return nil, fault.New(fault.LimitExceeded, "split the work into smaller calls", "the arguments are %d bytes; the limit is %d", len(raw), d.limits.RequestBytes)
	}
	canonical, err := schema.Normalize(raw)
	if err != nil {
		return nil, err
	}
	value, run, err := tool.bind(canonical)
	if err != nil {
		return nil, err
	}
	id := uuid.Must(uuid.NewV7()).String()
	rating := tool.ratingOf(value)
	return &prepared{
		call: Call{
			ID: id, Tool: tool.name, Args: json.RawMessage(canonical), Key: cmp.Or(req.IdempotencyKey, id),
			ReadOnly: rating.ReadOnly, Risk: rating.risk(), Reason: cmp.Or(rating.Reason, "it may change state"),
			Composite: tool.composite, Journaled: tool.journaled, Network: tool.network,
		},
		tool: tool, force: rating.Force || req.Force, rated: rating.Risk != "", run: run,
	}, nil
}

func (r Rating) risk() classify.Risk {
	if r.ReadOnly {
		return cmp.Or(r.Risk, classify.Safe)
	}
	return cmp.Or(r.Risk, classify.Caution)
}

// run contains a panic here, so that the supervisor still records the end.
func (d *Dispatcher) run(ctx context.Context, p *prepared) (result Result, err error) {
	defer d.contain(p.call.Tool, &err)
	return p.run(ctx)
}

// contain turns a panic into an error: one bad tool must not take the host down.
func (d *Dispatcher) contain(tool string, err *error) {
	if v := recover(); v != nil {
		d.log.Error("tool panicked", "tool", tool, "panic", v, "stack", string(debug.Stack()))
		*err = coded(fault.New(fault.ToolFailed, "check what was done before repeating the call", "%s panicked: %v", tool, v))
	}
}

func (d *Dispatcher) unknownTool(name string) error {
	names := make([]string, len(d.tools))
	for i, t := range d.tools {
		names[i] = t.name
	}
	suggestion := "use one of: " + strings.Join(names, ", ")
	if name == "" {
		return fault.New(fault.InvalidRequest, suggestion, "the request names no tool")
	}
	return fault.New(fault.UnknownTool, suggestion, "unknown tool: %.80q", name)
}
