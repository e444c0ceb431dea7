package txn

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// File is the content and identity of a file or a symbolic link. A nil *File
// is no file.
type File struct {
	// Data is the content, or a link's target. It is never nil.
	Data []byte
	// Mode is 0 for a new file, which gets the default.
	Mode  fs.FileMode
	Owner *Owner
	// Executable adds execute permission to that default.
	Executable bool
	// Links counts the file's hard links.
	Links int

	sum string
}

// Owner is a file's user and group.
type Owner struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

// With returns a file like f that holds data.
func (f *File) With(data []byte) *File {
	if data == nil {
		data = []byte{}
	}
	if f == nil || f.IsLink() {
		return &File{Data: data}
	}
	return &File{Data: data, Mode: f.Mode, Owner: f.Owner, Executable: f.Executable}
}

// IsLink reports whether f is a symbolic link.
func (f *File) IsLink() bool { return f != nil && f.Mode&fs.ModeSymlink != 0 }

// Bytes returns the content, or nil for no file.
func (f *File) Bytes() []byte {
	if f == nil {
		return nil
	}
	return f.Data
}

// Sum returns the SHA-256 of the content in hex, or "" for no file.
//
//go:noinline
func (f *File) Sum() string {
	if f == nil {
		return ""
	}
	if f.sum == "" {
		f.sum = Sum(f.Data)
	}
	return f.sum
}

// Sum returns the SHA-256 of data in hex.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (f *File) equal(g *File) bool {
	if f == nil || g == nil {
		return f == g
	}
	return f.Mode == g.Mode && bytes.Equal(f.Data, g.Data)
}

// An Edit is the change of one path.
type Edit struct {
	Path          string
	Before, After *File

	dir  bool // the path is a directory on disk
	info fs.FileInfo
}

// Tx is a change being put together in memory. Paths are resolved ones.
type Tx struct {
	// Tidy lists folders to remove if the change leaves them empty, parents first.
	Tidy []string

	ctx    context.Context
	log    *Log
	files  map[string]*Edit
	folded map[string]*Edit // by the path's appearance, in lower case
	order  []*Edit
	peeked *Edit // the last that Peek has read
	bytes  int64
	unlock func()
}

// End releases the workspace. An uncommitted change is dropped.
func (tx *Tx) End() { tx.unlock() }

// Read returns the file as the change so far has left it.
func (tx *Tx) Read(rel string) (*File, error) {
	e, err := tx.load(rel)
	if err != nil {
		return nil, err
	}
	if e.dir && e.After == nil && !tx.emptied(rel) {
		return nil, fault.Irregular(rel)
	}
	return e.After, nil
}

// Peek is Read for a file that may well not change. It becomes a part of the
// change, and counts toward its limits, only if it is then read or put. If that
// comes before the next Peek, the disk is not read again.
func (tx *Tx) Peek(rel string) (*File, error) {
	if e := tx.files[rel]; e != nil {
		return e.After, nil
	}
	e, err := tx.unchanged(rel)
	if err != nil {
		return nil, err
	}
	tx.peeked = e
	return e.After, nil
}

// unchanged returns the Edit that leaves rel as it is on disk.
func (tx *Tx) unchanged(rel string) (*Edit, error) {
	if tx.peeked != nil && tx.peeked.Path == rel {
		return tx.peeked, nil
	}
	f, info, err := tx.log.read(rel)
	if err != nil {
		return nil, err
	}
	return &Edit{Path: rel, Before: f, After: f, info: info, dir: info != nil && info.IsDir()}, nil
}

// Original returns the file as it is on disk.
func (tx *Tx) Original(rel string) (*File, error) {
	e, err := tx.load(rel)
	if err != nil {
		return nil, err
	}
	return e.Before, nil
}

// Put sets the file at rel, or removes it if f is nil.
func (tx *Tx) Put(rel string, f *File) error {
	e, err := tx.load(rel)
	if err != nil {
		return err
	}
	limits := tx.log.limits
	if size := int64(len(f.Bytes())); size > limits.FileBytes {
		return tooLarge(rel, size, limits.FileBytes)
	}
	tx.bytes += int64(len(f.Bytes()) - len(e.After.Bytes()))
	e.After = f
	if tx.bytes > limits.CallBytes {
		return fault.New(fault.LimitExceeded, "split the change into several calls", "the call changes more than %d bytes", limits.CallBytes)
	}
	return nil
}

func tooLarge(rel string, size, limit int64) error {
	return fault.New(fault.FileTooLarge, "change it with a streaming command through run_shell", "file too large: %s is %d bytes; the limit for editing is %d", rel, size, limit)
}

func (tx *Tx) load(rel string) (*Edit, error) {
	if e := tx.files[rel]; e != nil {
		return e, nil
	}
	if limit := tx.log.limits.Files; len(tx.order) >= limit {
		return nil, fault.New(fault.LimitExceeded, "split the change into several calls", "the call touches more than %d files", limit)
	}
	e, err := tx.unchanged(rel)
	if err != nil {
		return nil, err
	}
	f := e.Before
	// Where the file system ignores letter case or how accents are composed, two
	// spellings would get two copies of one file.
	folded := strings.ToLower(workspace.Appearance(rel))
	if twin := tx.folded[folded]; twin != nil && f != nil && f.Links == 1 && twin.info != nil && os.SameFile(twin.info, e.info) {
		return nil, fault.New(fault.AlreadyExists, "use one spelling; change a name's letter case with mv through run_shell", "%s and %s are the same file", twin.Path, rel)
	}
	tx.folded[folded] = e
	tx.files[rel], tx.order = e, append(tx.order, e)
	tx.bytes += int64(len(f.Bytes()))
	return e, nil
}

// read returns what is at rel on disk: no file for a directory, and no info
// either if nothing is there.
func (l *Log) read(rel string) (*File, fs.FileInfo, error) {
	info, err := l.lstat(rel)
	if info == nil || info.IsDir() {
		return nil, info, fault.FS(rel, err)
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := l.ws.Root.Readlink(rel)
		return &File{Data: []byte(target), Mode: fs.ModeSymlink}, info, fault.FS(rel, err)
	}
	if info.Size() > l.limits.FileBytes {
		return nil, nil, tooLarge(rel, info.Size(), l.limits.FileBytes)
	}
	src, err := l.ws.OpenResolved(rel)
	if err != nil {
		return nil, nil, err
	}
	defer src.Close()
	buf := bytes.NewBuffer(make([]byte, 0, src.Info.Size()+bytes.MinRead))
	if _, err := buf.ReadFrom(src); err != nil {
		return nil, nil, fault.FS(rel, err)
	}
	f := &File{Data: buf.Bytes(), Mode: src.Info.Mode()}
	f.Owner, f.Links = identity(src.Info)
	return f, src.Info, nil
}

// lstat returns no info and no error if nothing is at rel.
func (l *Log) lstat(rel string) (fs.FileInfo, error) {
	info, err := l.ws.Root.Lstat(rel)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return info, err
}

// Edits returns what has really changed, in the order first touched, once it
// has checked that the result is a tree that can be written.
func (tx *Tx) Edits() ([]*Edit, error) {
	edits := slices.DeleteFunc(slices.Clone(tx.order), func(e *Edit) bool { return e.Before.equal(e.After) })
	parents := map[string]bool{}
	for _, e := range edits {
		for dir := path.Dir(e.Path); e.After != nil && dir != "."; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	for _, e := range edits {
		if e.After != nil && (parents[e.Path] || e.dir && !tx.emptied(e.Path)) {
			return nil, fault.Irregular(e.Path)
		}
		if e.Before != nil && e.After != nil && !e.Before.IsLink() && !writable(tx.log.ws.Abs(e.Path), e.Before.Mode) {
			return nil, fault.New(fault.PermissionDenied, "make it writable with chmod if it is meant to change", "%s is read-only", e.Path)
		}
	}
	return edits, nil
}

// emptied reports whether the directory rel has files, all of which the change
// removes, so that a file may take its place.
func (tx *Tx) emptied(rel string) bool {
	removed := 0
	err := fs.WalkDir(tx.log.ws.Root.FS(), rel, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if e := tx.files[name]; e == nil || e.After != nil {
			return fs.ErrExist
		}
		removed++
		return nil
	})
	return err == nil && removed > 0
}

// Current returns the file that is at rel on disk.
func (l *Log) Current(rel string) (*File, error) {
	f, _, err := l.read(rel)
	return f, err
}
