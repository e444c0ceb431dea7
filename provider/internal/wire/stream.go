package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jinn/jinn/provider"
)

// maxEvent is far above a whole reply from any model, sent as one event.
const maxEvent = 16 << 20

var errIdle = errors.New("no progress")

// A Stream reads server-sent events. Only time spent waiting for the service
// counts as idle, and only Progress restores the allowance: keep-alives show a
// live connection, not a working model.
type Stream struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.ReadCloser
	lines  *bufio.Scanner
	data   []byte

	idle, left time.Duration
}

func newStream(ctx context.Context, idle time.Duration) *Stream {
	s := &Stream{idle: idle, left: idle}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// watch spends the idle allowance until stop is called, and aborts the request
// if it runs out.
func (s *Stream) watch() (stop func()) {
	began := time.Now()
	timer := time.AfterFunc(s.left, func() { s.cancel(errIdle) })
	return func() {
		timer.Stop()
		if s.left -= time.Since(began); s.left <= 0 {
			s.cancel(errIdle)
		}
	}
}

// Progress restores the idle allowance.
func (s *Stream) Progress() { s.left = s.idle }

// Hurry cuts the allowance to d, for a wait that is not essential.
func (s *Stream) Hurry(d time.Duration) { s.left = min(s.left, d) }

// Next returns the data of the next event, valid until the following call, or
// io.EOF. A body that is plain JSON is returned as one event, since some
// servers ignore the request to stream.
func (s *Stream) Next() ([]byte, error) {
	defer s.watch()()
	if s.lines == nil {
		s.lines = bufio.NewScanner(s.body)
		s.lines.Buffer(nil, maxEvent)
	}
	s.data = s.data[:0]
	plain := false
	for len(s.data) <= maxEvent && s.lines.Scan() {
		line := bytes.TrimPrefix(s.lines.Bytes(), []byte("\ufeff"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		plain = plain || len(s.data) == 0 && bytes.HasPrefix(line, []byte("{"))
		switch {
		case plain:
			s.data = append(s.data, line...)
		case len(line) == 0 && len(s.data) > 0:
			return bytes.TrimSpace(s.data), nil
		case string(field) == "data" && len(bytes.TrimSpace(value)) > 0:
			s.data = append(append(s.data, value...), '\n')
		}
	}
	switch err := s.lines.Err(); {
	case len(s.data) > maxEvent || errors.Is(err, bufio.ErrTooLong):
		return nil, Errorf(provider.Unavailable, "the service sent an event of more than %d MiB", maxEvent>>20)
	case err != nil:
		return nil, s.failure("the stream was cut", err)
	case len(s.data) > 0:
		return bytes.TrimSpace(s.data), nil
	}
	return nil, io.EOF
}

// Drain reads the end of a finished stream, so that its connection is reused.
func (s *Stream) Drain() {
	s.Hurry(100 * time.Millisecond)
	defer s.watch()()
	_, _ = io.CopyN(io.Discard, s.body, maxErrorBody)
}

// Close ends the request.
func (s *Stream) Close() {
	if s.body != nil {
		s.body.Close()
	}
	s.cancel(nil)
}

// failure categorises an error of the transport.
func (s *Stream) failure(what string, err error) error {
	if errors.Is(context.Cause(s.ctx), errIdle) {
		return Errorf(provider.Timeout, "the service made no progress for %v", s.idle)
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		// No Err: it can match context.DeadlineExceeded, the sign of a caller's own deadline.
		return Errorf(provider.Timeout, "%s: %v", what, err)
	}
	return &provider.Error{Category: provider.Unavailable, Message: what + ": " + err.Error(), Err: err}
}
