package walk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"
)

// scratch is where a folder's records and paths are put together.
type scratch struct {
	records [32 << 10]byte
	paths   []byte
	ends    []int
	types   []fs.FileMode
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// list reads the kernel's records itself, and gives all paths one allocation.
// With os.ReadDir, garbage takes a fifth of a cold walk.
func (h handle) list(prefix string) ([]Entry, error) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.paths, s.ends, s.types = s.paths[:0], s.ends[:0], s.types[:0]
	var err error
	for n := 1; n != 0 && (err == nil || errors.Is(err, unix.EINTR)); {
		n, err = unix.Getdents(h.fd, s.records[:])
		// A record is: inode (8), offset (8), length (2), type (1), name, NUL.
		for rest := s.records[:max(n, 0)]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[16:]):] {
			if name := rest[19:][:bytes.IndexByte(rest[19:], 0)]; string(name) != "." && string(name) != ".." {
				s.paths = append(append(s.paths, prefix...), name...)
				s.ends, s.types = append(s.ends, len(s.paths)), append(s.types, h.typeOf(name, rest[18]))
			}
		}
	}
	paths, start, entries := string(s.paths), 0, make([]Entry, len(s.ends))
	for i, end := range s.ends {
		entries[i], start = Entry{Path: paths[start:end], Type: s.types[i]}, end
	}
	return entries, err
}

func (h handle) typeOf(name []byte, kind byte) fs.FileMode {
	if kind == unix.DT_UNKNOWN { // some file systems do not say
		var st unix.Stat_t
		_ = unix.Fstatat(h.fd, string(name), &st, unix.AT_SYMLINK_NOFOLLOW)
		kind = byte(st.Mode >> 12)
	}
	switch kind {
	case unix.DT_REG:
		return 0
	case unix.DT_DIR:
		return fs.ModeDir
	case unix.DT_LNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}
