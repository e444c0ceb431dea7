package history

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"time"

	"github.com/jinn/jinn/tools/internal/fileid"
)

// The log and the index are sequences of frames: a payload's length and its
// CRC-32C, four bytes each, and then the payload.
const frameHeader = 8

var errDamaged = errors.New("damaged history")

func checksum(payload []byte) uint32 {
	return crc32.Checksum(payload, crc32.MakeTable(crc32.Castagnoli))
}

// An encoder builds one frame.
type encoder struct{ buf []byte }

func (e *encoder) start() { e.buf = append(e.buf[:0], make([]byte, frameHeader)...) }

// frame returns what was added since start. It is valid until the next start.
func (e *encoder) frame() []byte {
	payload := e.buf[frameHeader:]
	binary.LittleEndian.PutUint32(e.buf, uint32(len(payload)))
	binary.LittleEndian.PutUint32(e.buf[4:], checksum(payload))
	return e.buf
}

// cutFrame returns the payload of the frame at the start of data. ok is false
// if that frame is incomplete or damaged.
func cutFrame(data []byte) (payload []byte, ok bool) {
	if len(data) < frameHeader {
		return nil, false
	}
	size := int64(binary.LittleEndian.Uint32(data))
	if size == 0 || size > int64(len(data)-frameHeader) {
		return nil, false
	}
	payload = data[frameHeader:][:size]
	return payload, checksum(payload) == binary.LittleEndian.Uint32(data[4:])
}

//go:noinline
func (e *encoder) number(n uint64) { e.buf = binary.AppendUvarint(e.buf, n) }
func (e *encoder) word(n uint64)   { e.buf = binary.LittleEndian.AppendUint64(e.buf, n) }

func (e *encoder) text(s string) {
	e.number(uint64(len(s)))
	e.buf = append(e.buf, s...)
}

func (e *encoder) flags(flags ...bool) {
	var bits uint64
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	e.number(bits)
}

func (e *encoder) state(s State) {
	e.number(uint64(s.Kind))
	if s.Exists() {
		e.flags(s.Token)
		e.number(uint64(s.Mode))
		e.number(uint64(s.Size))
		e.buf = append(e.buf, s.Sum[:]...)
	}
}

// id leaves out the device, whose number changes from one mount to the next.
func (e *encoder) id(id fileid.ID) {
	e.number(id.Inode)
	e.number(uint64(id.Size))
	e.word(uint64(id.Modified))
	e.word(uint64(id.Changed))
}

func (e *encoder) record(r *Record) {
	e.number(uint64(r.Cause))
	e.flags(r.endsLook)
	e.word(uint64(r.Time.UnixNano()))
	e.text(r.Call)
	e.text(r.Tool)
	e.number(uint64(len(r.Owners)))
	for _, owner := range r.Owners {
		e.text(owner)
	}
	for _, c := range r.Changes {
		e.change(c)
	}
}

// change adds a change to the record before it.
func (e *encoder) change(c loggedChange) {
	e.text(c.Path)
	e.flags(c.Ignored, c.made, c.settled, c.taken)
	e.state(c.Before)
	e.state(c.After)
	e.id(c.id)
}

// A decoder reads a payload. After a fault it gives zero values, and err says so.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) fail() {
	d.rest = nil
	d.failed = true
}

func (d *decoder) err() error {
	if d.failed {
		return errDamaged
	}
	return nil
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) word() uint64 {
	var word [8]byte
	copy(word[:], d.take(8))
	return binary.LittleEndian.Uint64(word[:])
}

func (d *decoder) text() string { return string(d.take(d.number())) }

func (d *decoder) flags(flags ...*bool) {
	bits := d.number()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func (d *decoder) state() State {
	s := State{Kind: Kind(d.number())}
	if s.Exists() {
		d.flags(&s.Token)
		s.Mode = fs.FileMode(d.number())
		s.Size = int64(d.number())
		copy(s.Sum[:], d.take(uint64(len(s.Sum))))
	}
	return s
}

func (d *decoder) id() (id fileid.ID) {
	id.Inode = d.number()
	id.Size = int64(d.number())
	id.Modified = int64(d.word())
	id.Changed = int64(d.word())
	return id
}

// shortChange is about the least that an encoded change takes, in bytes.
const shortChange = 64

func decodeRecord(payload []byte) (*Record, error) {
	d := decoder{rest: payload}
	r := &Record{Cause: Cause(d.number())}
	d.flags(&r.endsLook)
	r.Time = time.Unix(0, int64(d.word())).UTC()
	r.Call = d.text()
	r.Tool = d.text()
	for n := d.number(); n > 0 && !d.failed; n-- {
		r.Owners = append(r.Owners, d.text())
	}
	if d.more() { // room for all at once, since growing leaves five times as much garbage
		r.Changes = make([]loggedChange, 0, min(len(d.rest)/shortChange+1, recordChanges))
	}
	for d.more() {
		var c loggedChange
		c.Path = d.text()
		d.flags(&c.Ignored, &c.made, &c.settled, &c.taken)
		c.Before = d.state()
		c.After = d.state()
		c.id = d.id()
		r.Changes = append(r.Changes, c)
	}
	return r, d.err()
}
