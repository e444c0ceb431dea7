//go:build unix

package agentcli

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup also leaves the program no terminal to prompt on.
func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func killGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGKILL) }
