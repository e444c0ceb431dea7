package trial

import (
	"context"
	"errors"

	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session"
)

// An Agent is a model with some way of working.
type Agent struct {
	Name string
	// Try makes one attempt of at most that many steps. An error means that
	// nothing was measured, as when the model cannot be reached.
	Try func(ctx context.Context, task Task, place Place, steps int) (Claim, error)
}

// A Claim is what an agent tells its host of an attempt.
type Claim struct {
	// Done is set if the run ended as a success, and Verified if the agent also
	// says that it has checked the work.
	Done, Verified bool
	Answer         string
	// Stop says why the run ended.
	Stop          string
	Steps, Tokens int
}

// Checked is jinn with a host that states each task's scope and check.
func Checked(chain demo.Chain) Agent {
	return withJinn("jinn, with checks", chain, func(task Task) session.Request {
		if task.IsQuestion() {
			return session.Request{ReadOnly: true}
		}
		return session.Request{
			Scope:   &session.Scope{Needs: []session.Need{session.NeedFile}},
			Require: []session.Check{session.CommandPasses(task.Check)},
		}
	})
}

// Unchecked is jinn with a host that passes on only the user's words, so the
// model declares the scope.
func Unchecked(chain demo.Chain) Agent {
	return withJinn("jinn, no checks", chain, func(Task) session.Request { return session.Request{} })
}

func withJinn(name string, chain demo.Chain, terms func(Task) session.Request) Agent {
	try := func(ctx context.Context, task Task, place Place, steps int) (Claim, error) {
		rt, err := place.Runtime(chain.Options()...)
		if err != nil {
			return Claim{}, err
		}
		defer rt.Close()
		s, err := rt.NewSessionWithID(ctx, "eval")
		if err != nil {
			return Claim{}, err
		}
		request := terms(task)
		request.Text = task.Text
		request.Budget.Steps = steps
		out, err := s.Resume(ctx, request)
		if ctx.Err() != nil || out.Failed && !isModelsFault(err) {
			return Claim{}, errors.Join(err, ctx.Err())
		}
		return Claim{Done: out.OK, Verified: out.Verified, Answer: out.Text, Stop: string(out.Reason), Steps: out.Steps, Tokens: out.Usage.Total()}, nil
	}
	return Agent{Name: name, Try: try}
}

// isModelsFault reports whether a failed run is a lost task. A history that
// outgrows the model is one; any other failure is the set-up's.
func isModelsFault(err error) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	return ok && failure.Category == provider.ContextOverflow
}
