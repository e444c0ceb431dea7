package tools

import (
	"context"
	"encoding/json"
	"reflect"
	"regexp"
	"sync"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/args"
	"github.com/jinn/jinn/tools/internal/fault"
)

// A Tool is an operation that the dispatcher can run. Make one with [Func].
type Tool struct {
	name, description string
	schema            func() (*args.Schema, error)
	// bind decodes the arguments once, for both the rating and the run.
	bind   func(json.RawMessage) (value any, run func(context.Context) (Result, error), err error)
	rate   func(value any) Rating
	rating Rating
	// routine is set for a tool that [Routine] made.
	routine *routineTool
	traits
}

// traits are what the dispatcher and sessions know about a tool's calls.
type traits struct {
	network   bool // calls leave the machine
	confined  bool // the sandbox can stop a call from writing
	journaled bool // all effects go through the transaction log
	composite bool // all effects are nested calls
	resumable bool // an interrupted call can be made again
	onDemand  bool // a model is offered it only when it asks
	builtin   bool
	callers   bool // it is one of Caller.Tools
}

// Name returns the name that the tool is called by.
func (t Tool) Name() string { return t.name }

// A Rating says what one call would do.
type Rating struct {
	// ReadOnly is true if the call has no effect, and so is safe to repeat.
	ReadOnly bool
	// Risk defaults to safe for a read-only call and to caution for others.
	Risk classify.Risk
	// Reason explains the risk to the model and to the Approver.
	Reason string
	// Force is the call's own force argument. A dangerous call needs it.
	Force bool
}

// A Rater is an argument struct that rates each call itself. Its rating
// replaces that of the [ReadOnly] and [Dangerous] options.
type Rater interface{ Rate() Rating }

// An Option describes a tool's effects.
type Option func(*Tool)

// ReadOnly declares that the tool has no effects.
//
//go:noinline
func ReadOnly() Option { return func(t *Tool) { t.rating = Rating{ReadOnly: true} } }

// Dangerous declares that every call from a model needs the Approver's consent.
func Dangerous(reason string) Option {
	return func(t *Tool) { t.rating = Rating{Risk: classify.Dangerous, Reason: reason, Force: true} }
}

// Network declares that calls leave the machine. Plans refuse such tools.
func Network() Option { return func(t *Tool) { t.network = true } }

// Composite declares that the tool has no effects but those of the calls that
// it makes with [Invoke]. After a crash a session then reports those one by one.
func Composite() Option { return func(t *Tool) { t.composite = true } }

// Resumable declares that the tool keeps its own progress, by its
// [IdempotencyKey]. After a crash a session then makes an interrupted call
// again, where it would otherwise tell the model that the outcome is unknown.
func Resumable() Option { return func(t *Tool) { t.resumable = true } }

// OnDemand keeps a tool out of a session's requests until the model loads it or
// the host requires it. Use it for a large schema that is seldom needed.
func OnDemand() Option { return func(t *Tool) { t.onDemand = true } }

// Func makes a tool from a function. It counts as mutating unless an option
// or a [Rater] says otherwise.
//
// The schema comes from the struct A. A field is required unless its json tag
// has omitempty or omitzero; the jsonschema tag describes it, and an enum tag
// lists its values, separated by commas. The tag audience:"host" keeps an
// optional field from a session's model. A string or a [Result] is returned as
// it is, and any other R as JSON. fn may be called concurrently.
func Func[A, R any](name, description string, fn func(context.Context, A) (R, error), opts ...Option) Tool {
	return newTool(name, description, reflect.ValueOf(fn), opts)
}

// newTool is [Func] by reflection, so that no code is compiled for each tool.
func newTool(name, description string, fn reflect.Value, opts []Option) Tool {
	argsType := fn.Type().In(1)
	t := Tool{name: name, description: description}
	t.schema = sync.OnceValues(func() (*args.Schema, error) { return args.For(argsType) })
	t.bind = func(raw json.RawMessage) (any, func(context.Context) (Result, error), error) {
		a := reflect.New(argsType)
		if err := json.Unmarshal(raw, a.Interface()); err != nil {
			return nil, nil, invalidArgs("see the tool's schema with list_tools", "%s: %w", name, err)
		}
		return a.Interface(), func(ctx context.Context) (Result, error) {
			out := fn.Call([]reflect.Value{reflect.ValueOf(ctx), a.Elem()})
			err, _ := out[1].Interface().(error)
			return asResult(out[0].Interface(), err)
		}, nil
	}
	for _, opt := range opts {
		opt(&t)
	}
	return t
}

// Raw is [Func] for a tool whose schema is known only at run time, such as
// another server's. fn gets arguments that match the schema.
func Raw(name, description string, schema json.RawMessage, fn func(context.Context, json.RawMessage) (Result, error), opts ...Option) Tool {
	t := Func(name, description, fn, opts...)
	t.schema = sync.OnceValues(func() (*args.Schema, error) { return args.Foreign(schema) })
	return t
}

func asResult(value any, err error) (Result, error) {
	switch v := value.(type) {
	case Result:
		return v, err
	case string:
		return Result{Text: v}, err
	}
	if err != nil {
		return Result{}, err
	}
	return jsonResult(value)
}

func (t *Tool) ratingOf(value any) Rating {
	if t.rate != nil {
		return t.rate(value)
	}
	if r, ok := value.(Rater); ok {
		return r.Rate()
	}
	return t.rating
}

// toolName is what every model service accepts, up to 64 characters. A counted
// repeat would make it slow to compile, at every start.
var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (t *Tool) validate() error {
	if t.schema == nil || len(t.name) > 64 || !toolName.MatchString(t.name) {
		return fault.New(fault.InvalidConfig, "make it with tools.Func and a name of 1 to 64 letters, digits, _ or -", "invalid tool %q", t.name)
	}
	if _, err := t.schema(); err != nil {
		return fault.New(fault.InvalidConfig, "use a struct of JSON-encodable fields for the arguments", "tool %s: %w", t.name, err)
	}
	if t.routine != nil {
		return t.routine.invalid
	}
	return nil
}

// A Definition describes a tool to a model.
type Definition struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage `json:"schema"`
	// ModelSchema is Schema without the arguments that only a host needs.
	ModelSchema json.RawMessage `json:"-"`
	// ReadOnly is true if no call of the tool has an effect.
	ReadOnly bool `json:"read_only"`
	// Network is true if its calls leave the machine.
	Network bool `json:"network,omitempty"`
	// OpenWorld is false only if jinn keeps the tool's calls from the network.
	OpenWorld bool `json:"-"`
	// Builtin is false for the tools that were added to the dispatcher.
	Builtin bool `json:"-"`
	// OnDemand is true for a tool with that option.
	OnDemand bool `json:"-"`
}

// Definition describes the tool. Its Schema is nil if the tool is invalid.
func (t Tool) Definition() Definition {
	if t.validate() != nil {
		return Definition{Name: t.name}
	}
	schema, _ := t.schema()
	return Definition{
		Name: t.name, Description: t.description, Schema: schema.JSON(), ModelSchema: schema.ModelJSON(),
		ReadOnly: t.rating.ReadOnly, Network: t.network, Builtin: t.builtin, OnDemand: t.onDemand,
		OpenWorld: t.network || !t.builtin,
	}
}

// Decode reads a model's arguments into the struct A, as the dispatcher would.
func Decode[A any](text string) (A, error) {
	var a A
	err := decodeInto(&a, text)
	return a, err
}

func decodeInto(pointer any, text string) error {
	schema, err := args.For(reflect.TypeOf(pointer).Elem())
	var canonical []byte
	if err == nil {
		canonical, err = schema.Normalize([]byte(text))
	}
	if err == nil {
		err = json.Unmarshal(canonical, pointer)
	}
	if err != nil {
		return coded(err)
	}
	return nil
}
