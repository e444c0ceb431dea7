// Package lsp keeps language servers warm under the sandbox, in step with the
// disk, and turns their answers into text.
package lsp

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// A Pool holds one server for each language and project root. It is safe for
// concurrent use.
type Pool struct {
	ws        *workspace.Workspace
	box       *sandbox.Box
	languages []*language
	idle      time.Duration

	mu    sync.Mutex
	slots map[project]*slot
}

type project struct {
	lang *language
	root string
}

// A slot is a project's server. Whoever has filled turn owns the other fields.
type slot struct {
	turn   chan struct{}
	server *server
	timer  *time.Timer
	used   time.Time
}

// NewPool returns a Pool whose servers stop once unused for idle. It starts nothing.
func NewPool(ws *workspace.Workspace, box *sandbox.Box, idle time.Duration) *Pool {
	return &Pool{ws: ws, box: box, languages: languages(), idle: idle, slots: map[project]*slot{}}
}

// Close stops every server. No query may be running, or start later.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var all sync.WaitGroup
	for _, s := range p.slots {
		all.Go(func() {
			s.turn <- struct{}{}
			s.clear()
			<-s.turn
		})
	}
	all.Wait()
}

func (s *slot) clear() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.server != nil {
		s.server.stop()
	}
	s.server, s.timer = nil, nil
}

func (p *Pool) acquire(ctx context.Context, at project) (*slot, error) {
	p.mu.Lock()
	s := p.slots[at]
	if s == nil {
		s = &slot{turn: make(chan struct{}, 1)}
		p.slots[at] = s
	}
	p.mu.Unlock()
	select {
	case s.turn <- struct{}{}:
		return s, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Pool) release(s *slot) {
	if s.used = time.Now(); s.timer != nil {
		s.timer.Reset(p.idle)
	} else {
		s.timer = time.AfterFunc(p.idle, func() {
			s.turn <- struct{}{}
			if time.Since(s.used) >= p.idle {
				s.clear()
			}
			<-s.turn
		})
	}
	<-s.turn
}

// errOutdated asks for a new server, since this one cannot be brought up to date.
var errOutdated = errors.New("the files keep changing")

// Run answers a query.
func (p *Pool) Run(ctx context.Context, q Query) (Answer, error) {
	doc, err := load(p.ws, q.Path)
	if err != nil {
		return Answer{}, err
	}
	lang, err := p.languageOf(doc.path)
	if err == nil {
		err = q.check(doc)
	}
	if err != nil {
		return Answer{}, err
	}
	limited, cancel := context.WithTimeout(ctx, q.Timeout)
	defer cancel()
	answer, err := p.run(limited, project{lang, lang.rootOf(p.ws, doc.path)}, q)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		err = fault.New(fault.Unavailable, "ask again, with a longer timeout if the project is large",
			"the result is unknown: %s was still loading or had not answered after %v", lang.name(), q.Timeout)
	case refusedWith(err, methodNotFound):
		err = fault.New(fault.Unavailable, "use search_files, or update the server", "%s does not support this query", lang.name())
	case isRefusal(err):
		err = fault.New(fault.ToolFailed, "check the position and the file's diagnostics", "%s: %w", lang.name(), err)
	case errors.Is(err, errOutdated):
		err = fault.New(fault.Conflict, "ask again once they are written", "the result is unknown: %w", err)
	}
	return answer, err
}

func (p *Pool) run(ctx context.Context, at project, q Query) (answer Answer, err error) {
	s, err := p.acquire(ctx, at)
	if err != nil {
		return answer, err
	}
	defer p.release(s)
	for range 3 {
		fresh := s.server == nil
		if fresh {
			if s.server, err = p.start(ctx, at); err != nil {
				return answer, err
			}
		}
		answer, err = s.server.answer(ctx, q)
		gone := errors.Is(err, errGone)
		if !gone && !errors.Is(err, errOutdated) {
			// Silence with no work to show for it, twice running, is a hang.
			hung := errors.Is(ctx.Err(), context.DeadlineExceeded) && s.server.loaded()
			if hung && s.server.hung {
				s.clear()
			} else {
				s.server.hung = hung
			}
			break
		}
		old := s.server
		if s.clear(); gone {
			if err = old.obituary(); fresh {
				break
			}
		}
	}
	return answer, err
}
