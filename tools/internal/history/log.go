package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/jinn/jinn/tools/internal/txn"
)

const (
	// segmentBytes is the size after which the log goes on in a new file.
	segmentBytes = 1 << 20
)

// A changeLog is the append-only list of records. It is cut into files, each
// named for the position of its first byte, so that a position never changes
// when old files go. A record's position is that of its end.
//
// Nothing is ever truncated: after a torn write, the log goes on in a new file.
// So readers need no lock, and the end only moves forward.
type changeLog struct {
	dir string
	// pause is the time without a record after which the log goes on in a new
	// file, so that the old one can expire.
	pause time.Duration
}

type segment struct {
	path       string
	start, end int64
	written    time.Time
}

func (l changeLog) segmentAt(start int64) segment {
	return segment{path: filepath.Join(l.dir, fmt.Sprintf("%019d", start)), start: start, end: start}
}

// segments returns the log's files in order.
func (l changeLog) segments() ([]segment, error) {
	entries, err := os.ReadDir(l.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var list []segment
	for _, entry := range entries {
		start, nameErr := strconv.ParseInt(entry.Name(), 10, 64)
		info, statErr := entry.Info()
		if nameErr == nil && statErr == nil {
			list = append(list, segment{filepath.Join(l.dir, entry.Name()), start, start + info.Size(), info.ModTime()})
		}
	}
	return list, err
}

// bounds returns the positions between which the log has records.
func (l changeLog) bounds() (start, end int64, _ error) {
	list, err := l.segments()
	if len(list) == 0 {
		return 0, 0, err
	}
	return list[0].start, list[len(list)-1].end, err
}

// read calls visit, in order, for each record whose position is above after and
// at most until. An until of 0 is the end.
func (l changeLog) read(after, until int64, visit func(r *Record, position int64) error) error {
	list, err := l.segments()
	if err != nil {
		return err
	}
	for _, s := range list {
		wanted := s.end > after && (until == 0 || s.start < until)
		if !wanted {
			continue
		}
		err := s.read(after, until, visit)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s segment) read(after, until int64, visit func(r *Record, position int64) error) error {
	f, err := os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) { // it has just expired
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	start, data, err := s.load(f, after)
	if err != nil {
		return err
	}
	for position := start; ; {
		payload, ok := cutFrame(data[position-start:])
		position += frameHeader + int64(len(payload))
		if !ok || until != 0 && position > until {
			return nil
		}
		if position <= after {
			continue
		}
		r, err := decodeRecord(payload)
		if err == nil {
			err = visit(r, position)
		}
		if err != nil {
			return err
		}
	}
}

// load returns the bytes of the segment's file f from the position start on.
// That is after if a record begins there, as one does at nearly every mark, and
// else the segment's own start.
func (s segment) load(f *os.File, after int64) (start int64, data []byte, _ error) {
	start = max(s.start, after)
	data = make([]byte, s.end-start)
	_, err := f.ReadAt(data, start-s.start)
	if err != nil || start == s.start {
		return start, data, err
	}
	if _, whole := cutFrame(data); !whole {
		return s.load(f, s.start)
	}
	return start, data, nil
}

// append makes a record durable and returns its position. known is the position
// of the last whole record. The caller holds the workspace still.
func (l changeLog) append(r *Record, known int64) (position int64, _ error) {
	list, err := l.segments()
	if err != nil {
		return 0, err
	}
	var last segment
	if len(list) > 0 {
		last = list[len(list)-1]
	}
	continues := last.end == known && last.end-last.start < segmentBytes && time.Since(last.written) < l.pause
	if !continues {
		last = l.segmentAt(max(last.end, known))
	}
	f, err := os.OpenFile(last.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	var e encoder
	e.start()
	e.record(r)
	n, err := f.Write(e.frame())
	if err == nil {
		err = f.Sync()
	}
	if err == nil && last.start == last.end {
		err = txn.SyncDir(l.dir)
	}
	return last.end + int64(n), err
}
