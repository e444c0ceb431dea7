//go:build !linux && !darwin

package walk

import (
	"io/fs"
	"os"

	"github.com/jinn/jinn/tools/internal/workspace"
)

type handle struct{ root *os.Root }

// File is an open regular file.
type File = *os.File

func openRoot(ws *workspace.Workspace, dir string) (*Folder, error) { return handle{ws.Root}.sub(dir) }

func (h handle) sub(name string) (*Folder, error) {
	root, err := h.root.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	return newFolder(handle{root}), nil
}

func (h handle) close() { _ = h.root.Close() }

func (h handle) file() (*os.File, error) { return h.root.Open(".") }

func (handle) stat() Stat { return Stat{} }

// Stat describes a regular file. With no inode, nothing is remembered about it.
func (h handle) Stat(name string) (Stat, error) {
	info, err := h.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return Stat{}, fs.ErrInvalid
	}
	return Stat{Size: info.Size()}, nil
}

// StatOf returns the zero Stat.
func StatOf(File) Stat { return Stat{} }

// Open opens a file of the folder.
func (h handle) Open(name string) (File, error) { return h.root.Open(name) }
