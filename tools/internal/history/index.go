package history

import (
	"bufio"
	"encoding/binary"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/jinn/jinn/tools/internal/fileid"
)

// An entry is what the index knows of one path.
type entry struct {
	State
	// id is the file's identity when it had this state. Unless settled is set,
	// the same identity does not prove the same content.
	id fileid.ID
	// maker is the owner whose work all of it is, or "".
	maker            string
	seen             uint32 // the last look that found it
	settled, ignored bool
	// leaving and moved are set if the latest look found the file changed or gone,
	// or found it under another name.
	leaving, moved bool
	// inside is how the last look found a folder's entries.
	inside *folderSweep
}

// state returns the state of an entry, which may be nil.
func (e *entry) state() State {
	if e == nil {
		return State{}
	}
	return e.State
}

// An index is the workspace as of one position in the log. It is the fold of
// the log over the first look, and is saved now and then to keep that short.
//
// An Absent entry stands for something that an owner removed but had not made.
// If the owner puts something there again, as git stash pop does, that does not
// make it theirs.
type index struct {
	entries  map[string]*entry
	position int64
	// complete is false before the first look, when the index has only the
	// paths that file tools have touched.
	complete bool
	// lastCall is the call of the last record. A transaction that is recovered
	// after a crash may have been recorded already.
	lastCall string
	// debt is roughly how many bytes a new process would have to read to get
	// from the saved index to this one.
	debt int64
	// lookRecorded is when this process last recorded a look, or zero if it must
	// record the next. It is not saved.
	lookRecorded time.Time
	// top is how the last look found the workspace's own entries.
	top *folderSweep
}

func newIndex() *index { return &index{entries: map[string]*entry{}} }

func (x *index) state(path string) State { return x.entries[path].state() }

func (x *index) apply(r *Record, position int64) {
	x.debt += position - x.position
	x.position = position
	x.lastCall = r.Call
	if r.Cause == Forgotten {
		x.disown(r.Owners)
	}
	owner := r.owner()
	for _, c := range r.Changes {
		e := x.entries[c.Path]
		if !c.After.Exists() && !c.taken {
			if e != nil {
				*e = entry{} // a folderSweep may still point to it
			}
			delete(x.entries, c.Path)
			continue
		}
		if e == nil {
			e = new(entry)
			x.entries[c.Path] = e
		}
		*e = entry{State: c.After, id: c.id, settled: c.settled, ignored: c.Ignored}
		if c.made {
			e.maker = owner
		}
	}
}

func (x *index) disown(owners []string) {
	for _, e := range x.entries {
		if e.maker != "" && slices.Contains(owners, e.maker) {
			e.maker = ""
		}
	}
}

// due reports whether saving the index would cost less than it spares.
func (x *index) due() bool { return x.debt > 64<<10+int64(len(x.entries))*32 }

// save writes a frame with the position and the count, and then frames of entries.
func (x *index) save(path string) error {
	err := replaceFile(path, func(w *bufio.Writer) error {
		var enc encoder
		flush := func() {
			_, _ = w.Write(enc.frame()) // the writer remembers an error
			enc.start()
		}
		enc.start()
		enc.number(uint64(x.position))
		enc.number(uint64(len(x.entries)))
		enc.flags(x.complete)
		enc.text(x.lastCall)
		// In order, so that a folder's entries are loaded next to each other.
		for _, path := range slices.Sorted(maps.Keys(x.entries)) {
			e := x.entries[path]
			if len(enc.buf) > 60<<10 {
				flush()
			}
			enc.text(path)
			enc.text(e.maker)
			enc.flags(e.settled, e.ignored)
			enc.state(e.State)
			enc.id(e.id)
		}
		flush()
		return nil
	})
	if err == nil {
		x.debt = 0
	}
	return err
}

// loadIndex reads a saved index of the given size.
func loadIndex(r io.Reader, size int64) (*index, error) {
	x := &index{}
	var block []entry // one allocation for all
	var frame []byte
	for x.entries == nil || len(block) > 0 {
		var err error
		frame, err = readFrame(r, frame, size)
		payload, ok := cutFrame(frame)
		if err != nil || !ok {
			return nil, errDamaged
		}
		d := decoder{rest: payload}
		if x.entries == nil {
			x.position = int64(d.number())
			block = make([]entry, min(d.number(), uint64(size)))
			d.flags(&x.complete)
			x.lastCall = d.text()
			x.entries = make(map[string]*entry, len(block))
		}
		for ; d.more() && len(block) > 0; block = block[1:] {
			e := &block[0]
			x.entries[d.text()] = e
			e.maker = d.text()
			d.flags(&e.settled, &e.ignored)
			e.State = d.state()
			e.id = d.id()
		}
		if d.failed {
			return nil, errDamaged
		}
	}
	return x, nil
}

// readFrame reads the next frame, of at most limit bytes, reusing buf.
func readFrame(r io.Reader, buf []byte, limit int64) ([]byte, error) {
	var header [frameHeader]byte
	_, err := io.ReadFull(r, header[:])
	size := int64(binary.LittleEndian.Uint32(header[:]))
	if err != nil || size > limit {
		return nil, errDamaged
	}
	buf = append(append(buf[:0], header[:]...), make([]byte, size)...)
	_, err = io.ReadFull(r, buf[frameHeader:])
	return buf, err
}

// openIndex loads the saved index. With none, or a damaged one, it returns an
// empty index: the log then supplies what has changed, and the next look the rest.
func openIndex(path string) *index {
	f, err := os.Open(path)
	if err != nil {
		return newIndex()
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return newIndex()
	}
	x, err := loadIndex(f, info.Size())
	if err != nil {
		return newIndex()
	}
	return x
}
