package txn

import (
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/tools/internal/fault"
)

// Record returns the committed change id.
func (l *Log) Record(id string) (*Record, error) {
	err := fs.ErrNotExist
	var r *Record
	if uuid.Validate(id) == nil {
		r, err = readRecord(filepath.Join(l.history, id))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, `use action="list" to see what can be undone`, "no undo entry %.80q", id)
	}
	return r, l.stateError(err)
}

// History yields the committed changes, newest first. It skips damaged ones.
func (l *Log) History() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		entries, err := os.ReadDir(l.history) // ids sort by time
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield(nil, l.stateError(err))
			return
		}
		for _, entry := range slices.Backward(entries) {
			r, err := readRecord(filepath.Join(l.history, entry.Name()))
			if !errors.Is(err, errTorn) && !errors.Is(err, fs.ErrNotExist) && !yield(r, l.stateError(err)) {
				return
			}
		}
	}
}

// Forgotten reports whether retention may have removed the change id, so that
// its absence from the history proves nothing.
func (l *Log) Forgotten(id string) bool {
	u, ok := l.readUsage()
	return !ok && l.hasHistory() || id <= u.Horizon
}

func (l *Log) hasHistory() bool {
	entries, _ := os.ReadDir(l.history)
	return len(entries) > 0
}

// usage spares each commit a look at the whole history.
type usage struct {
	Bytes   int64     `json:"bytes"`
	Checked time.Time `json:"checked"`
	// Horizon is the newest id that has been removed.
	Horizon string `json:"horizon"`
}

func (l *Log) usageFile() string { return filepath.Join(l.ws.Private, "usage") }

func (l *Log) readUsage() (u usage, ok bool) {
	f, err := os.Open(l.usageFile())
	if err != nil {
		return usage{}, false
	}
	defer f.Close()
	if json.NewDecoder(f).Decode(&u) != nil {
		return usage{}, false
	}
	return u, true
}

// writeUsage overwrites in place, since truncating makes ext4 flush the file.
// What is left of a longer value follows the JSON and is never read.
func (l *Log) writeUsage(u usage) {
	if f, err := os.OpenFile(l.usageFile(), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_ = json.NewEncoder(f).Encode(u) // if this is lost, the next commit counts again
		_ = f.Close()
	}
}

// onDisk rounds up to whole blocks, so that many small records count fairly.
func onDisk(size int64) int64 { return (size + 4095) &^ 4095 }

// retain accounts for a new record and prunes when it is due.
func (l *Log) retain(r *Record) {
	u, _ := l.readUsage()
	u.Bytes += onDisk(r.size)
	if u.Bytes > l.limits.HistoryBytes || time.Since(u.Checked) > min(time.Hour, l.limits.HistoryAge) {
		u = l.prune(u, r.ID)
	}
	l.writeUsage(u)
}

// prune removes whole records, oldest first, but never keep. It leaves some
// room, so that its cost is spread over many commits.
func (l *Log) prune(u usage, keep string) usage {
	entries, _ := os.ReadDir(l.history)
	u.Bytes, u.Checked = 0, time.Now().UTC()
	var doomed []string
	for _, entry := range slices.Backward(entries) {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		size := onDisk(info.Size())
		stays := len(doomed) == 0 && u.Bytes+size <= l.limits.HistoryBytes/10*9 && time.Since(info.ModTime()) <= l.limits.HistoryAge
		if stays || entry.Name() == keep {
			u.Bytes += size
		} else {
			doomed, u.Horizon = append(doomed, entry.Name()), max(u.Horizon, entry.Name())
		}
	}
	l.writeUsage(u) // the horizon moves before anything goes
	for _, name := range doomed {
		_ = os.Remove(filepath.Join(l.history, name))
	}
	return u
}
