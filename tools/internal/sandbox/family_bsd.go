//go:build unix && !linux

package sandbox

import "syscall"

// family returns the run's process group, in the form that kill takes.
func family(leader int, _ string, _ []int) []int {
	if leader == 0 || syscall.Kill(-leader, 0) != nil {
		return nil
	}
	return []int{-leader}
}
