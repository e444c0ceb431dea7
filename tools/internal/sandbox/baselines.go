package sandbox

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
)

// A routine outlives the host, so its baseline is kept in the state folder, in a
// file that stays locked for as long as the routine runs.

// baselinesFolder has the format's version in its name. The format is
// [holder.Encode] of a [gitguard.Baseline], so it changes with that struct.
const baselinesFolder = "baselines-1"

// offerBaseline stores a baseline in dir, and returns its locked file.
func offerBaseline(dir string, baseline *gitguard.Baseline) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "")
	if err != nil {
		return nil, err
	}
	_ = tryLock(f) // without the lock, later runs only take their own
	if _, err := f.Write(holder.Encode(*baseline)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// routinesBaseline returns that of a running routine, with only the seals that all
// of them have, or nil. It removes those of the routines that have ended.
func routinesBaseline(dir string) (found *gitguard.Baseline) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		baseline := runningBaseline(filepath.Join(dir, entry.Name()))
		if baseline != nil {
			found = cmp.Or(found, baseline)
			found.Sealed = common(found.Sealed, baseline.Sealed)
		}
	}
	return found
}

func runningBaseline(name string) *gitguard.Baseline {
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if !errors.Is(tryLock(f), syscall.EWOULDBLOCK) {
		_ = os.Remove(name)
		return nil
	}
	baseline := new(gitguard.Baseline)
	if holder.Decode(bufio.NewReader(f), baseline) != nil { // it is being written
		return nil
	}
	return baseline
}
