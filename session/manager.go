package session

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/internal/tree"
	"github.com/jinn/jinn/tools"
)

// Config configures a Manager. Hosts normally use jinn.New, which fills it.
type Config struct {
	Tools *tools.Dispatcher
	Store Store
	// Providers is the chain, the primary first.
	Providers []provider.Provider
	Limits    Limits
	// Instructions follow the contract in the system prompt.
	Instructions string
	// Skills holds SKILL.md files, each in a folder of its own.
	Skills fs.FS
	// Observers each get every event, in order, on a goroutine of their own.
	Observers []func(Event)
	Logger    *slog.Logger
}

// Limits bound runs. A zero field takes its default.
type Limits struct {
	// Budget is for requests that set none.
	Budget Budget
	// ContextTokens is where the history is compacted. The default is the
	// provider's context size, or 128,000 if it does not tell.
	ContextTokens int
	// Retries is how often a request that may succeed later is sent again to
	// the same provider. The default is 3; negative means never.
	Retries int
}

// A Manager makes and runs the sessions of one workspace. It is safe for
// concurrent use.
type Manager struct {
	tools        *tools.Dispatcher
	store        Store
	providers    []provider.Provider
	limits       Limits
	log          *slog.Logger
	scrub        scrubber
	instructions string
	skillFiles   fs.FS
	hostSkills   func() shelf
	feed         feed
	// lastTree spares a run the checksums that an earlier one has worked out.
	lastTree  atomic.Pointer[tree.Tree]
	observers []func() // each stops one

	mu      sync.Mutex // orders running.Add before Close's Wait
	running sync.WaitGroup
	life    context.Context
	end     context.CancelFunc
}

// NewManager checks c and returns a Manager.
func NewManager(c Config) (*Manager, error) {
	problem := ""
	switch {
	case c.Tools == nil || c.Store == nil:
		problem = "sessions need a dispatcher and a store"
	case slices.Contains(c.Providers, nil):
		problem = "a provider is nil"
	case slices.ContainsFunc([]string{"finish", "load_tools", "declare_scope", "skill", "deep_research"}, c.Tools.Has):
		problem = "finish, load_tools, declare_scope, skill and deep_research are the names of a session's own tools"
	case !c.Limits.Budget.valid() || c.Limits.ContextTokens < 0:
		problem = "a session limit is negative"
	}
	if problem != "" {
		return nil, &tools.Error{Code: tools.ErrInvalidConfig, Message: problem, Suggestion: "check the options of jinn.New"}
	}
	m := &Manager{
		tools: c.Tools, store: c.Store, providers: slices.Clone(c.Providers), limits: c.Limits, instructions: c.Instructions,
		log: cmp.Or(c.Logger, slog.New(slog.DiscardHandler)),
	}
	m.skillFiles, m.hostSkills = c.Skills, sync.OnceValue(func() shelf { return hostShelf(c.Skills) })
	var secrets []string
	for _, p := range m.providers {
		if holder, ok := p.(provider.SecretHolder); ok {
			secrets = append(secrets, holder.Secrets()...)
		}
	}
	m.scrub = newScrubber(secrets)
	m.life, m.end = context.WithCancel(context.Background())
	for _, fn := range c.Observers {
		m.observers = append(m.observers, m.feed.observe(fn, m.log))
	}
	return m, nil
}

// Create makes a session. An empty id picks a new one.
func (m *Manager) Create(ctx context.Context, id string) (*Session, error) {
	if id == "" {
		id = uuid.Must(uuid.NewV7()).String()
	}
	if !ValidID(id) {
		return nil, errorf(ErrInvalidRequest, "invalid session id %.140q; use up to 128 letters, digits, dots, dashes and underscores", id)
	}
	now := time.Now().UTC()
	if err := m.store.Create(ctx, Info{ID: id, Workspace: m.tools.Workspace(), Created: now, Updated: now}); err != nil {
		return nil, storeError(err)
	}
	return &Session{m: m, id: id}, nil
}

// Open returns an existing session. One of another workspace is not found,
// so tenants that share a Store cannot reach each other's.
func (m *Manager) Open(ctx context.Context, id string) (*Session, error) {
	if _, err := m.stat(ctx, id); err != nil {
		return nil, err
	}
	return &Session{m: m, id: id}, nil
}

func (m *Manager) stat(ctx context.Context, id string) (info Info, err error) {
	if err = error(ErrNotFound); ValidID(id) {
		info, err = m.store.Stat(ctx, id)
	}
	if errors.Is(err, ErrNotFound) || err == nil && info.Workspace != m.tools.Workspace() {
		return Info{}, errorf(ErrNotFound, "this workspace has no session %.140q", id)
	}
	return info, storeError(err)
}

// List yields the workspace's sessions, the last updated first.
func (m *Manager) List(ctx context.Context) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		for info, err := range m.store.List(ctx, m.tools.Workspace()) {
			if !yield(info, storeError(err)) {
				return
			}
		}
	}
}

func (m *Manager) events(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for record, err := range m.store.Read(ctx, id, after) {
			var e Event
			if err == nil {
				e, err = decodeEvent(id, record)
			}
			if !yield(e, storeError(err)) || err != nil {
				return
			}
		}
	}
}

// enter admits a run and ties its context to the Manager's life.
func (m *Manager) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.life.Err() != nil {
		return nil, nil, errorf(ErrInvalidRequest, "the Runtime is closed; make a new one: %w", tools.ErrClosed)
	}
	m.running.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(m.life, cancel)
	return ctx, func() { stop(); cancel(); m.running.Done() }, nil
}

// Close pauses the running sessions, waits for them, and lets the observers
// catch up. It does not close the Store.
func (m *Manager) Close() {
	m.mu.Lock()
	m.end()
	observers := m.observers
	m.observers = nil
	m.mu.Unlock()
	m.running.Wait()
	for _, stop := range observers {
		stop()
	}
}
