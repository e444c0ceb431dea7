package history

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// markPrefix starts the name of the empty file that [Store.Mark] leaves among
// the windows, where the next look of any process comes across it.
const markPrefix = "mark-"

// Mark returns the present position, and has the next look recorded even if it
// finds nothing: [Store.Checkout] needs to know where that look was.
//
// The file that asks for the record need not be durable. After a power cut every
// Store is new, and a Store always records its first look.
func (s *Store) Mark() (int64, error) {
	_, end, err := s.log.bounds()
	if err == nil {
		err = s.leaveMark(end)
	}
	if isMissing(err) { // there is no history, so the first look is yet to come
		return end, nil
	}
	return end, s.stateError(err)
}

// leaveMark makes the file of a mark, which stands for earlier marks too. It has
// the position in its name, so that a look that is just ending does not take it
// for one that it has dealt with.
func (s *Store) leaveMark(position int64) error {
	name := fmt.Sprintf("%s%019d", markPrefix, position)
	err := os.WriteFile(filepath.Join(s.windowsDir(), name), nil, 0o600)
	if err != nil {
		return err
	}
	names, err := s.windowNames()
	for _, other := range names {
		if strings.HasPrefix(other, markPrefix) && other < name {
			_ = os.Remove(filepath.Join(s.windowsDir(), other)) // else the next look does
		}
	}
	return err
}

// mustRecordLook reports whether a look needs a record though it found nothing.
// Most do not, and so write nothing to the log and wait for no disk.
func (s *Store) mustRecordLook(open windows) bool {
	// A record now and then keeps a history in use from counting as abandoned.
	return open.marked || time.Since(s.index.lookRecorded) >= s.log.pause
}

// Sync records what has changed since the last look, and returns a mark.
func (s *Store) Sync(ctx context.Context) (int64, error) {
	err := s.afterLook(ctx, func() error { return nil })
	if err != nil {
		return 0, err
	}
	return s.Mark()
}

// Since is [Store.Changes] up to the present position, which it returns too.
// Unlike Mark it asks nothing of the next look.
func (s *Store) Since(ctx context.Context, owner string, after int64) ([]*Net, int64, error) {
	_, end, err := s.log.bounds()
	nothingNew := after >= end
	if err != nil || nothingNew {
		return nil, after, s.stateError(err)
	}
	nets, err := s.Changes(ctx, owner, after, end)
	return nets, end, err
}
