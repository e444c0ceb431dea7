package providertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/jinn/jinn/provider"
)

func checkCategories(ctx context.Context, connect connector) error {
	var faults []error
	for _, category := range []provider.Category{
		provider.Auth, provider.Quota, provider.RateLimit, provider.Timeout, provider.Unavailable,
		provider.ContextOverflow, provider.ContentFilter, provider.BadRequest, provider.ToolContract,
	} {
		faults = append(faults, wantFailure(ctx, connect, Fail(category, "scripted failure"), category))
	}
	return errors.Join(faults...)
}

func checkCutStream(ctx context.Context, connect connector) error {
	return wantFailure(ctx, connect, func(req *provider.Request) (*provider.Response, error) {
		if req.OnText != nil {
			req.OnText("Half a ")
		}
		return nil, &provider.Error{Category: provider.Unavailable, Message: "cut", Err: io.ErrUnexpectedEOF}
	}, provider.Unavailable)
}

func wantFailure(ctx context.Context, connect connector, step Step, want provider.Category) error {
	model := Loop(step)
	_, err := complete(ctx, connect(model), question("Hello."))
	if got, ok := errors.AsType[*provider.Error](err); !ok || got.Category != want {
		return fmt.Errorf("want a *provider.Error of the category %s; got %s", want, fmt.Sprint(err))
	}
	_, err = lastRequest(model, 1)
	return err
}

func checkCancellation(ctx context.Context, connect connector) error {
	expired, stop := context.WithDeadline(ctx, time.Time{})
	defer stop()
	if _, err := complete(expired, connect(Loop(Say("ok"))), question("Hello.")); !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("past its deadline, the error must match ctx.Err(); got %s", fmt.Sprint(err))
	}

	// The model cancels the request, and then stays silent for a while.
	silence, speak := context.WithCancel(ctx)
	defer speak()
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := complete(running, connect(Loop(func(req *provider.Request) (*provider.Response, error) {
		cancel()
		select {
		case <-silence.Done():
		case <-time.After(time.Second): // for a provider that calls the model directly
		}
		return Say("late")(req)
	})), question("Hello."))
	if !errors.Is(err, context.Canceled) {
		return fmt.Errorf("once cancelled, the error must match ctx.Err(); got %s", fmt.Sprint(err))
	}
	return nil
}

func checkConcurrency(ctx context.Context, connect connector) error {
	p := connect(Loop(func(req *provider.Request) (*provider.Response, error) {
		var all string
		for _, m := range req.Messages {
			all += m.Text
		}
		return Say(all)(req)
	}))
	faults := make([]error, 16)
	var wg sync.WaitGroup
	for i := range faults {
		wg.Go(func() {
			text := fmt.Sprintf("This is caller %d of several.", i)
			res, err := complete(ctx, p, question(text))
			if err == nil && res.Message.Text != text {
				err = fmt.Errorf("the echo of %q is %q", text, res.Message.Text)
			}
			faults[i] = err
		})
	}
	wg.Wait()
	return errors.Join(faults...)
}
