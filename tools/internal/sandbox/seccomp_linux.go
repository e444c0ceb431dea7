package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data.
const (
	callNumber     = 0
	architecture   = 4
	firstArgument  = 16
	secondArgument = 24
)

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func answer(verdict uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: verdict} }

func refuse(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// ifEqual and unlessEqual guard the one instruction that follows them.
func ifEqual(k uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: k, Jf: 1}
}

func unlessEqual(k uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: k, Jt: 1}
}

// installFilter filters the calling thread. The rules start with the call's
// number loaded.
func installFilter(flags uintptr, rules ...unix.SockFilter) (int, error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !ok {
		return 0, errors.New("no socket filter for " + runtime.GOARCH)
	}
	filter := append([]unix.SockFilter{
		load(architecture), unlessEqual(arch), refuse(unix.ENOSYS),
		load(callNumber),
		{Code: unix.BPF_JMP | unix.BPF_JGE, K: 1 << 30, Jf: 1}, refuse(unix.ENOSYS), // the x32 numbers
		ifEqual(unix.SYS_IO_URING_SETUP), refuse(unix.ENOSYS), // it makes sockets unseen
	}, rules...)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("seccomp: %w", errno)
	}
	return int(fd), nil
}

// filterAlone is the filter of a detached run, which the kernel decides alone.
// It cannot read an address, so it refuses every socket that could name one of
// the machine's own, such as Docker's. It also keeps the program out of its
// waiter, which shares its Landlock domain.
func filterAlone(network bool) error {
	allow, internet := answer(unix.SECCOMP_RET_ALLOW), refuse(unix.ENETUNREACH)
	if network {
		internet = allow
	}
	pair := []unix.SockFilter{
		load(secondArgument), {Code: unix.BPF_ALU | unix.BPF_AND, K: 0xf}, // the type, without its flags
		ifEqual(unix.SOCK_STREAM), allow, ifEqual(unix.SOCK_SEQPACKET), allow, refuse(unix.EACCES),
	}
	rules := append([]unix.SockFilter{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_SOCKETPAIR, Jf: uint8(len(pair))}}, pair...)
	_, err := installFilter(0, append(rules,
		ifEqual(unix.SYS_PTRACE), refuse(unix.EPERM),
		ifEqual(unix.SYS_PROCESS_VM_WRITEV), refuse(unix.EPERM),
		ifEqual(unix.SYS_PIDFD_GETFD), refuse(unix.EPERM),
		unlessEqual(unix.SYS_SOCKET), allow,
		load(firstArgument), // the domain
		ifEqual(unix.AF_NETLINK), allow,
		ifEqual(unix.AF_INET), internet,
		ifEqual(unix.AF_INET6), internet,
		refuse(unix.EACCES),
	)...)
	return err
}
