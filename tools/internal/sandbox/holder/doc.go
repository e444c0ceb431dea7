// Package holder is the sandbox of Linux. A holder is a small process that
// starts a Runtime's commands, confines them, and ends them when the host dies.
//
// The holder is the host's own executable, started again under a name that this
// package's init function knows. That is the only way for a Go program to make
// mounts in a new user namespace with nothing installed.
//
// Go initialises packages in the order of their paths, each as soon as its
// imports are ready. This package and those it imports therefore use nothing
// that becomes ready late, such as log, net, os/exec or path/filepath, so that
// the holder takes over before a host's package that uses them can run.
//
// A run's opens are left to the kernel. Trapping them would close the gaps that
// docs/security.md lists, but it makes a search several times slower, and a signal
// that arrives during the trap fails the open with EINTR.
package holder
