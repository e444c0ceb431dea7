package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/jinn/jinn/tools/internal/sandbox/holder"
)

// pinFolders pins the writable folders above all that a run's mounts hide.
// Package holder says why.
func (l *launch) pinFolders() error {
	isMovable := !l.Lasting
	for _, m := range l.mounts {
		if m.Kind != holder.Hide && m.Kind != holder.Settings {
			continue
		}
		// What is moved out of a masked folder is no longer covered.
		l.keepsShare = l.keepsShare || m.Dir && contains(l.secrets.masked, m.Path)
		dir := filepath.Dir(m.Path)
		around := mountOf(l.mounts, dir)
		if around.Kind != holder.Write || around.Source != "" || around.Path == dir {
			continue
		}
		// Only marked files are found again after a move. What the host hides is not.
		if m.Kind == holder.Hide && m.Text == "" && !contains(l.secrets.masked, m.Path) {
			isMovable = false
		}
		for ; dir != around.Path && !l.isPinned(dir); dir = filepath.Dir(dir) {
			info, err := os.Lstat(dir)
			if err != nil {
				return holder.ErrStale
			}
			pin := holder.Mount{Kind: holder.Pin, Path: dir}
			pin.Device, pin.Inode = identity(info)
			l.pins = append(l.pins, pin)
		}
	}
	// Any other run, such as a language server, keeps none from moving a folder.
	l.keepsShare = l.keepsShare || len(l.pins) > 0
	l.mayMove = isMovable && len(l.pins) > 0
	return nil
}

func (l *launch) isPinned(dir string) bool {
	return slices.ContainsFunc(l.pins, func(pin holder.Mount) bool { return pin.Path == dir })
}
