package holder

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data.
const (
	callNumber   = 0
	architecture = 4
	arguments    = 16
)

// socketTypeMask takes the flags off a socket's type.
const socketTypeMask = 0xf

// A program is a piece of a filter.
type program = []unix.SockFilter

//go:noinline
func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// argument loads the low half of a call's argument, counting from 0.
func argument(n uint32) program { return load(arguments + 8*n) }

func masked(mask uint32) program { return program{{Code: unix.BPF_ALU | unix.BPF_AND, K: mask}} }

//go:noinline
func answer(verdict uint32) program { return program{{Code: unix.BPF_RET, K: verdict}} }

func pass() program { return answer(unix.SECCOMP_RET_ALLOW) }

// trap makes a call wait for the run's guard.
func trap() program { return answer(unix.SECCOMP_RET_USER_NOTIF) }

func refuse(errno unix.Errno) program { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

//go:noinline
func join(pieces ...program) program { return slices.Concat(pieces...) }

// when runs body, which must end in an answer, if the loaded value is k.
//
//go:noinline
func when(k uint32, body ...program) program {
	steps := join(body...)
	return join(program{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: k, Jf: uint8(len(steps))}}, steps)
}

// installFilter adds a filter, which starts with the call's number loaded and
// allows whatever rules leave open.
func installFilter(flags uintptr, rules ...program) (int, error) {
	filter := join(load(callNumber), join(rules...), pass())
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, fmt.Errorf("seccomp: %w", errno)
	}
	return int(fd), nil
}

// filterAllThreads closes the ways out that neither namespaces nor Landlock do,
// for the holder and all that it starts.
func filterAllThreads() error {
	native, ok := map[string]uint32{
		"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64,
	}[runtime.GOARCH]
	if !ok {
		return errors.New("there is no system call filter for " + runtime.GOARCH)
	}
	const firstX32Call = 1 << 30
	_, err := installFilter(unix.SECCOMP_FILTER_FLAG_TSYNC,
		// Another architecture's calls have other numbers, which no rule would match.
		load(architecture),
		program{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: native, Jt: 1}}, refuse(unix.ENOSYS),
		load(callNumber),
		program{{Code: unix.BPF_JMP | unix.BPF_JGE, K: firstX32Call, Jf: 1}}, refuse(unix.ENOSYS),
		// It makes sockets that no filter sees.
		when(unix.SYS_IO_URING_SETUP, refuse(unix.ENOSYS)),
		// The kernel's key rings hold the user's logins.
		when(unix.SYS_KEYCTL, refuse(unix.ENOSYS)),
		when(unix.SYS_ADD_KEY, refuse(unix.ENOSYS)),
		when(unix.SYS_REQUEST_KEY, refuse(unix.ENOSYS)),
		// A virtual machine's link to its host is in no network namespace.
		when(unix.SYS_SOCKET, argument(0), when(unix.AF_VSOCK, refuse(unix.EAFNOSUPPORT)), pass()),
	)
	return err
}

// noMountNamespaces keeps a run in its view. A mount protects the file below it
// only from the processes of its own namespace; others could rename that file.
func noMountNamespaces() program {
	const harmless = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD | unix.CLONE_SYSVSEM |
		unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	return join(
		when(unix.SYS_UNSHARE, argument(0), masked(^uint32(harmless)), when(0, pass()), refuse(unix.EPERM)),
		when(unix.SYS_CLONE, argument(0), masked(unix.CLONE_NEWNS), when(0, pass()), refuse(unix.EPERM)),
		when(unix.SYS_CLONE3, refuse(unix.ENOSYS)), // a filter cannot see its flags, and programs fall back to clone
		when(unix.SYS_SETNS, refuse(unix.EPERM)),
	)
}

// noDatagramPairs is needed since one of such a pair can still send to any address.
func noDatagramPairs() program {
	return when(unix.SYS_SOCKETPAIR, argument(1), masked(socketTypeMask),
		when(unix.SOCK_STREAM, pass()), when(unix.SOCK_SEQPACKET, pass()), refuse(unix.EACCES))
}

// localSocketTraps has the guard make a run's Unix sockets.
func localSocketTraps() program {
	return join(when(unix.SYS_SOCKET, argument(0), when(unix.AF_UNIX, trap()), pass()), noDatagramPairs())
}

// socketTraps has the guard make and connect all of a run's sockets.
func socketTraps() program {
	// TCP Fast Open connects without a call to connect.
	noFastOpen := func(flags uint32) program {
		return join(argument(flags), masked(unix.MSG_FASTOPEN), when(0, pass()), refuse(unix.EOPNOTSUPP))
	}
	return join(
		when(unix.SYS_SOCKET, argument(0), when(unix.AF_NETLINK, pass()), trap()),
		when(unix.SYS_BIND, trap()),
		when(unix.SYS_LISTEN, trap()),
		when(unix.SYS_CONNECT, trap()),
		when(unix.SYS_IOCTL, argument(1), when(unix.TIOCGPTPEER, trap()), pass()),
		noDatagramPairs(),
		when(unix.SYS_SENDTO, noFastOpen(3)),
		when(unix.SYS_SENDMSG, noFastOpen(2)),
		when(unix.SYS_SENDMMSG, noFastOpen(3)),
	)
}

// These mirror the kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	trapped struct {
		id         uint64
		pid, flags uint32
		number     int32
		arch       uint32
		address    uint64
		args       [6]uint64
	}
	verdict struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	injection struct {
		id                          uint64
		flags, source, fd, newFlags uint32
	}
)

func ioctl(fd int, request uintptr, arg unsafe.Pointer) (int, error) {
	value, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg))
	if errno != 0 {
		return 0, errno
	}
	return int(value), nil
}

// inject gives a trapped caller a copy of a descriptor, and returns its number.
func inject(notices int, add injection) (int, error) {
	// A signal in the middle of this would lose the descriptor.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &all, &before); err != nil {
		return 0, err
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	return ioctl(notices, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
}
