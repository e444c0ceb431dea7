package wire

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// bulkBytes is the most that a bulkConn writes at a time.
const bulkBytes = 256 << 10

// A bulkDialer makes bulkConns, which share its buffers.
type bulkDialer struct {
	buffers sync.Pool // of *[bulkBytes]byte
}

func (d *bulkDialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 15 * time.Second}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &bulkConn{Conn: conn, buffers: &d.buffers}, nil
}

// A bulkConn sends the body of a plain HTTP request in few writes. Every step
// sends the whole history, which net/http would cut into pieces of 32 KB, with a
// new buffer for each request.
type bulkConn struct {
	net.Conn
	buffers *sync.Pool
}

// ReadFrom implements [io.ReaderFrom], which net/http looks for.
func (c *bulkConn) ReadFrom(body io.Reader) (int64, error) {
	buffer, ok := c.buffers.Get().(*[bulkBytes]byte)
	if !ok {
		buffer = new([bulkBytes]byte)
	}
	defer c.buffers.Put(buffer)
	// Without the wrapper, CopyBuffer would call the connection's own ReadFrom.
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}
