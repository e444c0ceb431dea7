package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/tools/internal/fileid"
	"github.com/jinn/jinn/tools/internal/gitrepo"
	"github.com/jinn/jinn/tools/internal/sandbox/secrets"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// A file with a secret's name that a command makes is not closed to the agent
// afterwards. But the user may save one while the command runs, and Linux tells
// no ordinary process who wrote a file.

// firstMoments is the time from a command's start in which a quick script does
// its work, and a person is unlikely to save a secret.
const firstMoments = 2 * time.Second

// seemsOwn reports whether the command is the likely writer of a file.
func (p *Process) seemsOwn(f secrets.File) bool {
	words := strings.FieldsFunc(p.launch.Script, func(c rune) bool { return strings.ContainsRune(" \t\n/'\"`=<>;|&(),:", c) })
	isNamed := contains(words, filepath.Base(f.Path))
	written := time.Unix(0, fileid.Of(f.Info).Changed)
	return !p.launch.Lasting && (isNamed || written.Sub(p.began) < firstMoments)
}

// adopt records which of the secret files that there are after a command are its work.
func (p *Process) adopt(after secrets.Found) {
	s := p.station.secrets
	repos := map[string]*gitrepo.Repo{}
	for _, f := range after.Files {
		rel, inside := workspace.Within(s.ws.Dir, f.Path)
		if !inside || !f.Info.Mode().IsRegular() || s.ws.Made(rel) {
			continue
		}
		switch p.originOf(f, rel, after.Files, repos) {
		case fromCommand:
			s.ws.Adopt(rel)
		case fromEither:
			s.ws.Lend(rel)
		}
	}
}

// An origin says whose a secret file is.
type origin int

const (
	fromUser origin = iota
	fromCommand
	// fromEither is a file that commands need, but that the model is not to be shown.
	fromEither
)

func (p *Process) originOf(f secrets.File, rel string, after []secrets.File, repos map[string]*gitrepo.Repo) origin {
	s := p.station.secrets
	before := &p.launch.secrets
	isAt := func(old secrets.File) bool { return old.Path == f.Path }
	switch {
	case before.shown != nil && contains(before.inGit, f.Path):
		if !s.hasLeftGit(f, before, repos) {
			return fromUser
		}
	case before.users.Has(f.Info) || slices.ContainsFunc(before.users.Files, isAt) || s.isMarked(f.Info):
		return fromUser
	case !slices.ContainsFunc(before.Files, isAt):
		// A copy is as open as its original, as when a build copies a test's key.
		content := s.ws.KeyContent(rel)
		original := s.originalOf(content, before, after)
		switch {
		case contains(before.masked, original) || before.changed[original] != "":
			return fromUser
		case contains(before.redacted, original):
			return fromEither
		case p.launch.known.Redact(content) != content:
			return fromUser
		}
	}
	switch {
	case p.seemsOwn(f):
		return fromCommand
	// Tests and builds make keys, and could not run again if those were closed.
	case workspace.IsKeyFile(rel) || !s.scanner.HasValues(f.Path):
		return fromEither
	// Git has left a conflict, and could neither finish nor abort its merge.
	case strings.Contains("\n"+s.ws.KeyContent(rel), "\n<<<<<<< "):
		return fromEither
	}
	return fromUser
}

// originalOf returns the path before a run of a secret file that has that content
// after it, or "".
func (s *secretFiles) originalOf(content string, before *secretsNow, after []secrets.File) string {
	for _, old := range before.Files {
		if content == "" || old.Info.Size() != int64(len(content)) {
			continue
		}
		for _, now := range after {
			rel, _ := workspace.Within(s.ws.Dir, now.Path)
			if markOf(now.Info) == markOf(old.Info) && s.ws.KeyContent(rel) == content {
				return old.Path
			}
		}
	}
	return ""
}

// hasLeftGit reports whether git no longer has a file that it had before a run.
func (s *secretFiles) hasLeftGit(f secrets.File, before *secretsNow, repos map[string]*gitrepo.Repo) bool {
	t := s.trackingOf(f, repos)
	isAsBefore := t.blob != "" && t.blob == before.changed[f.Path] && slices.ContainsFunc(before.Files, func(old secrets.File) bool {
		return markOf(old.Info) == markOf(f.Info)
	})
	return !t.same && !isAsBefore
}
