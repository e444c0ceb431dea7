package lsp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

const maxMessage = 256 << 20

// object is the parameters of an outgoing message. Each is written once and
// never read back, so a struct would only repeat it.
type object = map[string]any

type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *refusal        `json:"error,omitempty"`
}

// A refusal is a server's error response.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

const (
	methodNotFound  = -32601
	contentModified = -32801
	serverCancelled = -32802
)

func isRefusal(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}

func refusedWith(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

var errGone = errors.New("the server has gone")

func frame(body []byte) []byte {
	return fmt.Appendf(nil, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

// readFrame returns the next message's body. r's buffer bounds a header line.
func readFrame(r *bufio.Reader) ([]byte, error) {
	size := -1
	for {
		line, err := r.ReadSlice('\n')
		if err != nil {
			return nil, err
		}
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":")
		if name == "" && size >= 0 {
			var body bytes.Buffer // grows with what arrives, not with what is claimed
			_, err := io.CopyN(&body, r, int64(size))
			return body.Bytes(), err
		}
		if strings.EqualFold(name, "Content-Length") {
			if size, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || size < 0 || size > maxMessage {
				return nil, fmt.Errorf("invalid Content-Length %q", value)
			}
		}
	}
}

// conn is a JSON-RPC connection. Sending never blocks, so a server that stops
// reading cannot hold a call past its deadline.
type conn struct {
	done chan struct{}
	wake chan struct{}

	mu      sync.Mutex
	queue   []byte
	lastID  int
	waiting map[string]chan message
}

// dial starts a connection, which lasts until r ends. handle gets the server's
// messages in order, and returns the result for those that are requests.
func dial(r io.Reader, w io.Writer, handle func(message) (any, *refusal)) *conn {
	c := &conn{done: make(chan struct{}), wake: make(chan struct{}, 1), waiting: map[string]chan message{}}
	go c.read(bufio.NewReader(r), handle)
	go c.write(w)
	return c
}

func (c *conn) read(r *bufio.Reader, handle func(message) (any, *refusal)) {
	defer close(c.done)
	for {
		var m message
		if body, err := readFrame(r); err != nil || json.Unmarshal(body, &m) != nil {
			return
		}
		if m.Method == "" {
			if reply := c.take(m.ID); reply != nil {
				reply <- m
			}
		} else if result, err := handle(m); m.ID != nil && err != nil {
			c.send(message{ID: m.ID, Error: err})
		} else if m.ID != nil {
			c.send(message{ID: m.ID, Result: encode(result)})
		}
	}
}

func (c *conn) write(w io.Writer) {
	for {
		select {
		case <-c.done:
			return
		case <-c.wake:
		}
		c.mu.Lock()
		data := c.queue
		c.queue = nil
		c.mu.Unlock()
		if _, err := w.Write(data); err != nil {
			return
		}
	}
}

func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v) // only plain data is passed
	return data
}

func (c *conn) send(m message) {
	m.Version = "2.0"
	data := frame(encode(m))
	c.mu.Lock()
	c.queue = append(c.queue, data...)
	c.mu.Unlock()
	signal(c.wake)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (c *conn) take(id json.RawMessage) chan message {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.waiting[string(id)]
	delete(c.waiting, string(id))
	return reply
}

func (c *conn) notify(method string, params object) {
	c.send(message{Method: method, Params: encode(params)})
}

func (c *conn) call(ctx context.Context, method string, params object) (json.RawMessage, error) {
	reply := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := encode(c.lastID)
	c.waiting[string(id)] = reply
	c.mu.Unlock()
	defer c.take(id)
	c.send(message{ID: id, Method: method, Params: encode(params)})
	select {
	case m := <-reply:
		if m.Error != nil {
			return nil, m.Error
		}
		return m.Result, nil
	case <-c.done:
		return nil, errGone
	case <-ctx.Done():
		c.notify("$/cancelRequest", object{"id": id})
		return nil, ctx.Err()
	}
}
