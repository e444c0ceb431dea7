//go:build !unix

package sandbox

import (
	"context"
	"os"
	"os/exec"
	"strconv"
)

// Without process groups there is no gate and no reaper.
type (
	gate   struct{}
	reaper struct{}
)

func newGate(*exec.Cmd, string, *os.File) (*gate, error) { return nil, nil }
func (*gate) open(context.Context) error                 { return nil }
func (*gate) close()                                     {}

func startReaper(_, _ string) *reaper { return nil }
func (*reaper) watch(int)             {}
func (*reaper) forget(int)            {}
func (*reaper) close()                {}

func ownSession(*exec.Cmd)                  {}
func exitStatus(state *os.ProcessState) int { return state.ExitCode() }
func killGroup(*os.Process) bool            { return false }
func killMarked(string)                     {}

func terminate(leader *os.Process, _ string) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run()
	_ = leader.Kill()
}
