//go:build !unix

package agentcli

import (
	"os"
	"os/exec"
)

func ownGroup(*exec.Cmd) {}

// killGroup ends only the program itself, for want of process groups.
func killGroup(leader *os.Process) error { return leader.Kill() }
