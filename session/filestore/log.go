package filestore

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/jinn/jinn/session"
)

// verifySpan is about how much of a log before the wanted records is read, and
// so checked, along with them.
const verifySpan = 256 << 10

// logFile is an append-only file of numbered lines: the events, or the inbox.
type logFile struct {
	*os.File
	size, last int64
}

func openLog(path string, flag int) (*logFile, error) {
	f, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &logFile{File: f, size: info.Size()}, nil
}

func (l *logFile) reader(from int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(l, from, l.size-from), int(min(l.size-from, 64<<10)))
}

// seek bisects the file for the start of a line shortly before record after+1.
func (l *logFile) seek(after int64) int64 {
	low, high := int64(0), l.size
	for after > 0 && high-low > verifySpan {
		middle := low + (high-low)/2
		r := l.reader(middle)
		skipped, _ := r.ReadBytes('\n')
		line, _ := r.ReadBytes('\n')
		if record, err := parseLine(line); err == nil && record.Seq <= after {
			low = middle + int64(len(skipped))
		} else {
			high = middle // an error shows again when the scan gets there
		}
	}
	return low
}

// A line is a record and where it ends.
type line struct {
	session.Record
	end int64
	// open is set if the record is whole but its line end is missing.
	open bool
}

// scan yields the lines from about record after+1 on. It stops quietly at a
// torn last line, which may be an append that is under way.
func (l *logFile) scan(after int64) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		start := l.seek(after)
		r, last := l.reader(start), line{end: start}
		for {
			text, readErr := r.ReadBytes('\n')
			record, err := parseLine(text)
			open := !bytes.HasSuffix(text, []byte("\n"))
			switch {
			case readErr != nil && !errors.Is(readErr, io.EOF):
				err = readErr
			case open && errors.Is(err, session.ErrCorrupt) && torn(text):
				return
			case err == nil && record.Seq != last.Seq+1 && (start == 0 || last.end > start):
				err = fmt.Errorf("%w: found record %d", session.ErrCorrupt, record.Seq)
			}
			if err != nil {
				yield(line{}, fmt.Errorf("%s, after record %d: %w", l.Name(), last.Seq, err))
				return
			}
			last = line{Record: record, end: last.end + int64(len(text)), open: open}
			if !yield(last, nil) {
				return
			}
		}
	}
}

// torn reports whether a crash could have left text, a bad line with no end. It
// could not have put anything but a NUL in place of a whole record's line end.
func torn(text []byte) bool {
	end := len(text) - 1
	if end < 0 || text[end] == 0 {
		return true
	}
	_, err := parseLine(text[:end])
	return err != nil
}

// records yields the records numbered above after.
func (l *logFile) records(after int64) iter.Seq2[session.Record, error] {
	return func(yield func(session.Record, error) bool) {
		for line, err := range l.scan(after) {
			if (err != nil || line.Seq > after) && !yield(line.Record, err) {
				return
			}
		}
	}
}

// mend readies the file for appending, and returns how many torn bytes it cut.
// The caller holds the file's lock.
func (l *logFile) mend() (discarded int64, err error) {
	var last line
	for last, err = range l.scan(1<<63 - 1) {
		if err != nil {
			return 0, err
		}
	}
	discarded, l.size, l.last = l.size-last.end, last.end, last.Seq
	if last.open {
		return 0, l.write([]byte("\n"))
	}
	if discarded > 0 {
		err = l.Truncate(l.size)
	}
	// A writer that was killed may have left records that are not yet durable.
	return discarded, errors.Join(err, l.Sync())
}

func (l *logFile) append(records ...session.Record) error {
	var text []byte
	for i, r := range records {
		if r.Seq != l.last+int64(i)+1 || bytes.ContainsRune(r.Data, '\n') {
			return fmt.Errorf("%s: record %d is not one line, or does not follow record %d", l.Name(), r.Seq, l.last+int64(i))
		}
		text = appendLine(text, r)
	}
	if err := l.write(text); err != nil {
		return err
	}
	l.last += int64(len(records))
	return nil
}

// write leaves nothing behind if it fails.
func (l *logFile) write(text []byte) error {
	_, err := l.WriteAt(text, l.size)
	if err == nil {
		err = l.Sync()
	}
	if err != nil {
		return errors.Join(err, l.Truncate(l.size))
	}
	l.size += int64(len(text))
	return nil
}

// writeFile replaces a file atomically and durably.
func writeFile(path string, data []byte) error {
	temp := path + ".tmp"
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	syncDir(filepath.Dir(path))
	return nil
}

// syncDir is best effort, since Windows and some file systems cannot do it.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
