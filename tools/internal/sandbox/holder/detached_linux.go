package holder

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// detachedGrace is a detached run's time between TERM and KILL.
const detachedGrace = 4 * time.Second

// serveDetached sees a run through with no host. See [Run.Detached].
func (s *server) serveDetached(m message, files []*os.File) {
	r, files := newRun(m, files)
	streams, control, lifeline := files[:len(files)-2], files[len(files)-2], files[len(files)-1]
	_, err := s.views.get(s.confiner, m.Run.Mounts)
	_ = s.wire.send(reply(m.ID, err))
	if err != nil {
		return
	}
	lines := bufio.NewScanner(control)
	if !lines.Scan() {
		RemoveAll(s.config.Temp)
		return
	}
	if err := s.start(r, streams); err != nil {
		fmt.Fprintln(streams[2], "cannot start:", err)
		fmt.Fprintln(control, 126)
		return
	}
	go func() {
		if lines.Scan() {
			s.stop(r.id, detachedGrace)
		}
	}()
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		s.stop(r.id, 0)
	}()
	ended := make(chan Exit)
	go func() { ended <- s.wait(r) }()
	exit := guardGit(r.Git, ended)
	if len(exit.Removed) > 0 {
		fmt.Fprintf(streams[2], "[sandbox: %s]\n", gitguard.Describe(exit.Removed, r.Dir))
	}
	closeAll(streams...)
	closeAll(r.locks...)
	fmt.Fprintln(control, exit.Status)
}

// guardGit enforces a baseline until the run has ended, as its host would. It
// returns how the run ended.
func guardGit(git *gitguard.Baseline, ended <-chan Exit) Exit {
	var removed []gitguard.Removal
	pause := gitguard.MinPause
	for git != nil {
		select {
		case exit := <-ended:
			exit.Removed = append(append(exit.Removed, removed...), git.EnforceEverywhere(gitguard.AtEnd)...)
			return exit
		case <-time.After(pause):
		}
		start := time.Now()
		removed = append(removed, git.EnforceEverywhere(gitguard.Meanwhile)...)
		pause = gitguard.PauseAfter(start)
	}
	return <-ended
}
