package session

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/internal/chain"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/journal"
	"github.com/jinn/jinn/session/internal/runner"
	"github.com/jinn/jinn/session/internal/state"
	"github.com/jinn/jinn/tools"
)

// Config configures a Manager. Hosts normally use jinn.New, which fills it.
type Config struct {
	Tools *tools.Dispatcher
	Store Store
	// Providers is the default chain, the primary first. Named has the other
	// chains that [Request.Provider] can choose.
	Providers []provider.Provider
	Named     map[string][]provider.Provider
	Limits    Limits
	// Instructions follow the contract in the system prompt.
	Instructions string
	// Skills holds SKILL.md files, each in a folder of its own.
	Skills fs.FS
	// Agents are the sub-agents that a model can choose from, besides the general one.
	Agents []Agent
	// Builtins says whether to offer one of a session's own tools. Nil offers them all.
	Builtins func(name string) bool
	// TestReviewer, if set, rules on changes of existing tests.
	TestReviewer TestReviewer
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
	// Retries is how often a request that may succeed later is sent again to the
	// same provider; negative means never. By default it is 3, and the last
	// provider of a chain gets as many more as fit in Patience.
	Retries int
	// Patience is how long the last provider may keep failing, unless Retries is
	// set. The default is two minutes.
	Patience time.Duration
}

// A Manager makes and runs the sessions of one workspace. It is safe for
// concurrent use.
type Manager struct {
	tools   *tools.Dispatcher
	store   FullStore
	archive *journal.Archive
	runs    *runner.Config
	// chains has the default chain under the empty name.
	chains    map[string][]provider.Provider
	limits    Limits
	log       *slog.Logger
	observers []func() // each stops one

	mu      sync.Mutex // orders running.Add before Close's Wait
	running sync.WaitGroup
	life    context.Context
	end     context.CancelFunc
}

// NewManager checks c and returns a Manager.
func NewManager(c Config) (*Manager, error) {
	if problem := c.problem(); problem != "" {
		return nil, &tools.Error{Code: tools.ErrInvalidConfig, Message: problem, Suggestion: "check the options of jinn.New"}
	}
	m := &Manager{
		tools: c.Tools, store: Extend(c.Store), limits: c.Limits,
		chains: map[string][]provider.Provider{"": slices.Clone(c.Providers)},
		log:    cmp.Or(c.Logger, slog.New(slog.DiscardHandler)),
	}
	maps.Copy(m.chains, c.Named)
	agents := m.addAgents(c.Agents)
	m.archive = &journal.Archive{Store: m.store, Secrets: journal.NewSecrets(m.keys()), Feed: &journal.Feed{}, Log: m.log}
	m.runs = &runner.Config{
		Tools: c.Tools, Archive: m.archive, Providers: m.chain, Instructions: c.Instructions, Skills: c.Skills, Log: m.log,
		Agents: agents, Children: children{m},
		Limits: chain.Limits{Retries: c.Limits.Retries, Patience: c.Limits.Patience, ContextTokens: c.Limits.ContextTokens},
	}
	for _, name := range runner.OptionalTools {
		if c.Builtins != nil && !c.Builtins(name) {
			m.runs.Without = append(m.runs.Without, name)
		}
	}
	if c.TestReviewer != nil {
		m.runs.Reviewer = func(ctx context.Context, id string, requests []string, diff string) (Ruling, error) {
			return c.TestReviewer(ctx, TestReview{Session: id, Requests: requests, Diff: diff})
		}
	}
	m.life, m.end = context.WithCancel(context.Background())
	for _, fn := range c.Observers {
		m.observers = append(m.observers, m.archive.Feed.Observe(fn, m.log))
	}
	return m, nil
}

// problem says what is wrong with c, if anything is.
func (c *Config) problem() string {
	for name, providers := range c.Named {
		if name == "" || len(providers) == 0 || slices.Contains(providers, nil) {
			return "a named provider needs a name, and no nil in its chain"
		}
	}
	switch {
	case c.Tools == nil || c.Store == nil:
		return "sessions need a dispatcher and a store"
	case slices.Contains(c.Providers, nil):
		return "a provider is nil"
	case slices.ContainsFunc(runner.ReservedTools, c.Tools.Has):
		return strings.Join(runner.ReservedTools, ", ") + " are the names of a session's own tools"
	case !c.Limits.Budget.valid() || c.Limits.ContextTokens < 0 || c.Limits.Patience < 0:
		return "a session limit is negative"
	}
	return c.agentsProblem()
}

// keys returns the credentials of all the providers.
func (m *Manager) keys() []string {
	var keys []string
	for _, providers := range m.chains {
		for _, p := range providers {
			if holder, ok := p.(provider.SecretHolder); ok {
				keys = append(keys, holder.Secrets()...)
			}
		}
	}
	return keys
}

var errNoProvider error = fail.Errorf(ErrNoProvider, "a session needs a model provider")

func (m *Manager) hasProvider() bool { return len(m.chains) > 1 || len(m.chains[""]) > 0 }

// chain returns the providers that a request names.
func (m *Manager) chain(name string) ([]provider.Provider, error) {
	if providers := m.chains[name]; len(providers) > 0 {
		return providers, nil
	}
	if name == "" {
		return nil, errNoProvider
	}
	for _, p := range m.chains[""] {
		if p.Info().Name == name {
			return []provider.Provider{p}, nil
		}
	}
	return nil, fail.Errorf(ErrNoProvider, "the Runtime has no provider named %.80q", name)
}

// open takes a session's lease, and loads it.
func (m *Manager) open(ctx context.Context, id string) (*journal.Journal, Lease, error) {
	lease, err := m.store.Acquire(ctx, id)
	if err != nil {
		return nil, nil, fail.Store(err)
	}
	m.tools.Settle(ctx)
	j, err := m.archive.Open(ctx, id, listedLease{lease, id})
	return j, lease, err
}

// listedLease is a Lease that works out what listings show for the journal.
type listedLease struct {
	Lease
	id string
}

func (l listedLease) Save(ctx context.Context, snapshot Record, s *state.State) error {
	return l.Checkpoint(ctx, snapshot, infoOf(l.id, s))
}

// Create makes a session. An empty id picks a new one.
func (m *Manager) Create(ctx context.Context, id string) (*Session, error) {
	return m.create(ctx, id, "")
}

// create is Create for a session that may have a parent.
func (m *Manager) create(ctx context.Context, id, parent string) (*Session, error) {
	info, err := m.newInfo(ctx, id)
	if err != nil {
		return nil, err
	}
	info.Parent = parent
	if err := m.add(ctx, info.ID, info); err != nil {
		return nil, err
	}
	return &Session{m: m, id: info.ID}, nil
}

// newInfo describes a session that is about to be created.
func (m *Manager) newInfo(ctx context.Context, id string) (Info, error) {
	if id == "" {
		id = uuid.Must(uuid.NewV7()).String()
	}
	if !ValidID(id) {
		return Info{}, fail.Errorf(ErrInvalidRequest, "invalid session id %.140q; use up to 128 letters, digits, dots, dashes and underscores", id)
	}
	m.tools.Settle(ctx)
	now := time.Now().UTC().Truncate(time.Microsecond) // as a Store keeps it
	return Info{ID: id, Workspace: m.tools.Names()[0], Created: now, Updated: now}, nil
}

// Open returns an existing session. One of another workspace is not found,
// so tenants that share a Store cannot reach each other's.
func (m *Manager) Open(ctx context.Context, id string) (*Session, error) {
	if _, err := m.stat(ctx, id); err != nil {
		return nil, err
	}
	return &Session{m: m, id: id}, nil
}

// stat finds a session under one of the workspace's lasting names, and gives it
// the workspace's present path.
func (m *Manager) stat(ctx context.Context, id string) (Info, error) {
	notFound := func() error { return fail.Errorf(ErrNotFound, "this workspace has no session %.140q", id) }
	if !ValidID(id) {
		return Info{}, notFound()
	}
	info, err := m.store.Stat(ctx, id)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return Info{}, fail.Store(err)
	}
	if err != nil || !slices.Contains(m.tools.Names(), info.Workspace) {
		return Info{}, notFound()
	}
	unfinished, err := m.isUnfinished(ctx, info)
	if err != nil {
		return Info{}, fail.Store(err)
	}
	if unfinished {
		return Info{}, notFound()
	}
	info.Workspace = m.tools.Workspace()
	return info, nil
}

// enter admits a run and ties its context to the Manager's life.
func (m *Manager) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.life.Err() != nil {
		return nil, nil, fail.Errorf(ErrInvalidRequest, "the Runtime is closed; make a new one: %w", tools.ErrClosed)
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
