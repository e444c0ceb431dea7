// Package tree finds which files of a workspace have changed, at the cost of
// one stat for each. Only a file that is new to it, or touched, is read.
package tree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/session/internal/testguard"
)

const (
	// maxFiles bounds a scan, and maxRead what it reads to learn checksums.
	// Past that, a file's identity stands in for its checksum.
	maxFiles = 500_000
	maxRead  = 1 << 30
	// maxPin is the largest file whose tests are kept as text.
	maxPin = 1 << 20
	// tick is how coarse a file system's clock may be.
	tick = 20 * time.Millisecond
)

// byproducts are what tools keep for themselves, and so never the work.
var byproducts = strings.Fields(`.git .jinn node_modules __pycache__ .cache .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .venv .gradle .next .coverage .DS_Store`)

// File is what is known of one file.
type File struct {
	// Sum is the SHA-256 of the content, or of a link's target.
	Sum string
	// Pin is the part that specifies or runs tests.
	Pin     string
	Mode    fs.FileMode
	Changed time.Time

	identity identity
	// settled is set if a later change is sure to show in identity.
	settled bool
}

type identity struct {
	size, modified, changed int64
	inode                   uint64
}

// A Tree is a workspace's files by path. It is never modified.
type Tree map[string]*File

// emptyFolder stands for a folder that has no file to show for it.
var emptyFolder = &File{Sum: "folder"}

type scan struct {
	ctx        context.Context
	skip       func(rel string) bool
	known, now Tree
	read       int64
}

// Scan looks at dir, trusting known for the files that are still the same.
func Scan(ctx context.Context, dir string, skip func(rel string) bool, known Tree) (Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	s := scan{ctx: ctx, skip: skip, known: known, now: make(Tree, len(known))}
	s.folder(root, "")
	return s.now, ctx.Err()
}

func (s *scan) folder(root *os.Root, prefix string) {
	dir, err := root.Open(".")
	if err != nil {
		return
	}
	infos, _ := dir.Readdir(-1) // the one stat of each
	_ = dir.Close()
	// Cargo's target folder and Python's environments mark themselves.
	if prefix != "" && slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return info.Name() == "CACHEDIR.TAG" || info.Name() == "pyvenv.cfg" }) &&
		!slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return s.known[prefix+info.Name()] != nil }) {
		return
	}
	if len(infos) == 0 && prefix != "" {
		s.now[prefix] = emptyFolder
	}
	for _, info := range infos {
		switch rel := prefix + info.Name(); {
		case len(s.now) >= maxFiles || s.ctx.Err() != nil:
			return
		case s.known[rel] == nil && (slices.Contains(byproducts, info.Name()) || path.Ext(rel) == ".pyc" || s.skip(rel)):
		case info.IsDir():
			if sub, err := root.OpenRoot(info.Name()); err == nil {
				s.folder(sub, rel+"/")
				_ = sub.Close()
			}
		case info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0:
			s.now[rel] = s.file(root, rel, info)
		}
	}
}

func (s *scan) file(root *os.Root, rel string, info fs.FileInfo) *File {
	id := identityOf(info)
	if f := s.known[rel]; f != nil && f.settled && f.identity == id {
		return f
	}
	f := &File{Mode: info.Mode(), Changed: time.Unix(0, id.changed), identity: id}
	f.settled = time.Since(f.Changed) > tick
	hash, content := sha256.New(), new(bytes.Buffer)
	sink := io.Writer(hash)
	if testguard.MayPin(rel) && info.Size() <= maxPin {
		sink = io.MultiWriter(hash, content)
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, _ := root.Readlink(info.Name())
		_, _ = io.WriteString(sink, target)
	} else if s.read += info.Size(); s.read > maxRead || copyFile(sink, root, info) != nil {
		s.read -= info.Size()
		_, _ = fmt.Fprint(hash, id)
	}
	f.Sum = hex.EncodeToString(hash.Sum(nil))
	if f.Pin = testguard.Pin(rel, content.Bytes()); info.Size() > maxPin {
		f.Pin = pinLarge(rel, f.Sum)
	}
	return f
}

// PinOf returns the pin that a scan would give a file with that content.
func PinOf(rel string, content []byte) string {
	if len(content) > maxPin {
		return pinLarge(rel, fmt.Sprintf("%x", sha256.Sum256(content)))
	}
	return testguard.Pin(rel, content)
}

// pinLarge makes any change of a large test file count as one of its tests.
func pinLarge(rel, sum string) string {
	if testguard.IsTest(rel) {
		return "0x" + sum
	}
	return ""
}

func copyFile(to io.Writer, root *os.Root, info fs.FileInfo) error {
	f, err := root.OpenFile(info.Name(), os.O_RDONLY|nonblock, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyN(to, f, info.Size())
	return err
}

// After reports whether the file may have changed at or after t.
func (f *File) After(t time.Time) bool { return f.Changed.After(t.Add(-tick)) }
