package sandbox

import (
	"context"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/jinn/jinn/tools/internal/fileid"
	"github.com/jinn/jinn/tools/internal/gitfile"
	"github.com/jinn/jinn/tools/internal/gitrepo"
	"github.com/jinn/jinn/tools/internal/sandbox/secrets"
)

// What git has of a secret file is no secret from commands, which can ask git
// for it. What the user has changed since is one, as when a real key takes a
// placeholder's place. Commands are then shown git's version, so that git sees
// no change, and a commit records neither the secret nor an empty file.

const (
	// maxCheckout is far above any file of keys or settings.
	maxCheckout  = 64 << 20
	checkoutTime = 10 * time.Second
)

// tracking is what git has of one state of a file.
type tracking struct {
	// blob is the hash in the index, or "" if the file is not there.
	blob string
	// same is set if that is the hash of the file's content, and for a folder if
	// git tracks anything in it.
	same bool

	// The answer holds for as long as the file and the index keep their IDs.
	file, index fileid.ID
	indexPath   string
}

func idOf(path string) fileid.ID {
	info, err := os.Stat(path)
	if err != nil {
		return fileid.ID{}
	}
	return fileid.Of(info).ID
}

// trackingOf looks a file up. repos keeps the repositories that have been read,
// by their top folder.
func (s *secretFiles) trackingOf(f secrets.File, repos map[string]*gitrepo.Repo) tracking {
	if known, ok := s.tracked.Load(f.Path); ok {
		t := known.(tracking)
		if t.file == fileid.Of(f.Info).ID && t.index == idOf(t.indexPath) {
			return t
		}
	}
	repo := gitrepo.Find(filepath.Dir(f.Path))
	if repo == nil {
		return tracking{}
	}
	if repos[repo.Top] == nil {
		repos[repo.Top] = gitrepo.Find(repo.Top)
	}
	top := repos[repo.Top]
	rel := repo.Prefix + filepath.Base(f.Path)
	t := tracking{file: secrets.SettledID(f.Info), index: idOf(top.IndexPath), indexPath: top.IndexPath}
	if f.Info.IsDir() {
		t.same = top.Tracks(rel)
	} else {
		t.blob = top.Blob(rel)
	}
	if t.blob != "" {
		content := gitfile.Read(f.Path)
		if content == nil { // unreadable for now, which is not the same as empty
			return t
		}
		t.same = gitrepo.IsBlob(t.blob, content)
	}
	s.tracked.Store(f.Path, t)
	return t
}

// showTracked works out what a run is shown of the tracked files that differ
// from their blobs. Only namespaces can show one text for another, so elsewhere
// those stay open.
func (s *station) showTracked(l *launch) {
	if s.backend != Namespaces {
		return
	}
	l.secrets.shown = map[string]string{}
	for path, blob := range l.secrets.changed {
		text := ""
		if !l.asksGit {
			text = s.checkedOut(path, blob)
		}
		if content := gitfile.Read(path); content != nil && text == string(content) { // git has only converted it
			l.secrets.inGit = append(l.secrets.inGit, path)
			continue
		}
		l.secrets.masked = append(l.secrets.masked, path)
		l.secrets.shown[path] = text
	}
}

// checkedOut returns what git would write for a file. Git runs in the sandbox,
// since a repository's settings could turn it against the host.
func (s *station) checkedOut(path, blob string) string {
	if text, ok := s.secrets.checkouts.Load(path + blob); ok {
		return text.(string)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return ""
	}
	defer reader.Close()
	p, err := s.start(context.Background(), Spec{
		Script: `exec 2>/dev/null; git cat-file --filters ":./$1" || git cat-file blob "$2"`,
		Args:   []string{filepath.Base(path), hex.EncodeToString([]byte(blob))},
		Dir:    filepath.Dir(path), Stdout: writer, Stderr: writer, ReadOnly: true, asksGit: true,
	})
	closeAll(writer)
	if err != nil {
		return ""
	}
	_ = reader.SetDeadline(time.Now().Add(checkoutTime))
	text, err := io.ReadAll(io.LimitReader(reader, maxCheckout))
	if err != nil || len(text) == maxCheckout {
		p.child.stop()
	}
	p.wait()
	if p.Status() == 0 {
		s.secrets.checkouts.Store(path+blob, string(text))
	}
	return string(text)
}
