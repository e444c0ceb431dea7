package sandbox

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// trapSockets makes the calling thread's socket, listen and connect calls wait
// for a verdict, and returns the descriptor that delivers them.
func trapSockets() (int, error) {
	return installFilter(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER,
		ifEqual(unix.SYS_LISTEN), answer(unix.SECCOMP_RET_USER_NOTIF),
		ifEqual(unix.SYS_CONNECT), answer(unix.SECCOMP_RET_USER_NOTIF),
		unlessEqual(unix.SYS_SOCKET), answer(unix.SECCOMP_RET_ALLOW),
		load(firstArgument), // the domain
		ifEqual(unix.AF_UNIX), answer(unix.SECCOMP_RET_ALLOW),
		ifEqual(unix.AF_NETLINK), answer(unix.SECCOMP_RET_ALLOW),
		answer(unix.SECCOMP_RET_USER_NOTIF),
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

func ioctl(fd int, request uintptr, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}

// listeners are the sockets that a Runtime's commands listen on, by inode.
type listeners struct{ sync.Map }

// socketGuard gives the verdicts of one run.
//
// With no network, it makes each TCP socket itself, tied to the loopback
// device, which the run cannot undo. It also keeps the run from the machine's
// own services; that check reads the run's memory, so a program that races it
// can get past.
type socketGuard struct {
	listeners *listeners
	rules     []rule
	network   bool
}

// serve answers until stop, after which the trapped calls fail.
func (g *socketGuard) serve(fd int) (stop func()) {
	_ = unix.SetNonblock(fd, true)
	f := os.NewFile(uintptr(fd), "seccomp")
	conn, _ := f.SyscallConn()
	go func() {
		_ = conn.Read(func(uintptr) (done bool) {
			for {
				// Receiving blocks whatever the flags say, so ask first.
				poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
				if _, err := unix.Poll(poll, 0); errors.Is(err, unix.EINTR) {
					continue
				}
				if poll[0].Revents&unix.POLLIN == 0 {
					return poll[0].Revents != 0
				}
				var call trapped
				if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) == nil {
					g.answer(fd, &call)
				}
			}
		})
	}()
	return func() { _ = f.Close() }
}

func (g *socketGuard) answer(fd int, call *trapped) {
	var err error
	switch {
	case call.number == unix.SYS_LISTEN:
		link, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", call.pid, int32(call.args[0])))
		g.listeners.Store(strings.Trim(link, "socket:[]"), true)
	case call.number == unix.SYS_CONNECT:
		err = g.connect(call)
	case !g.network:
		if err = injectSocket(fd, call); err == nil {
			return
		}
	}
	v := verdict{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if errno, failed := errors.AsType[unix.Errno](err); failed {
		v = verdict{id: call.id, errno: -int32(errno)}
	}
	_ = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&v)) // fails if the caller has gone
}

// injectSocket refuses UDP, where each packet can name its own device.
func injectSocket(fd int, call *trapped) error {
	domain, kind, protocol := int(int32(call.args[0])), int(int32(call.args[1])), int(int32(call.args[2]))
	if domain != unix.AF_INET && domain != unix.AF_INET6 || kind&0xf != unix.SOCK_STREAM {
		return unix.ENETUNREACH
	}
	if protocol != 0 && protocol != unix.IPPROTO_TCP {
		return unix.EPROTONOSUPPORT
	}
	socket, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := unix.BindToDevice(socket, "lo"); err != nil {
		return err
	}
	add := injection{id: call.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(socket), newFlags: uint32(kind & unix.SOCK_CLOEXEC)}
	// A signal in the middle of this would answer the call with no socket.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &all, &before); err != nil {
		return err
	}
	return errors.Join(ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add)), unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
}

func (g *socketGuard) connect(call *trapped) error {
	var address [128]byte
	size := min(int(uint32(call.args[2])), len(address))
	local := []unix.Iovec{{Base: &address[0]}}
	local[0].SetLen(size)
	if _, err := unix.ProcessVMReadv(int(call.pid), local, []unix.RemoteIovec{{Base: uintptr(call.args[1]), Len: size}}, 0); err != nil {
		return unix.EACCES
	}
	var ip netip.Addr
	switch binary.NativeEndian.Uint16(address[:]) {
	case unix.AF_UNIX:
		return g.connectLocal(call.pid, address[2:max(2, size)])
	case unix.AF_INET:
		ip = netip.AddrFrom4([4]byte(address[4:8]))
	case unix.AF_INET6:
		ip = netip.AddrFrom16([16]byte(address[8:24])).Unmap()
	}
	switch {
	case g.network || !ip.IsValid():
		return nil
	case !ip.IsLoopback() && !ip.IsUnspecified():
		return unix.ENETUNREACH
	case !g.ownsPort(binary.BigEndian.Uint16(address[2:])):
		return unix.ECONNREFUSED
	}
	return nil
}

// connectLocal allows the sockets in folders that the run can write to, which
// leaves out those of Docker, the desktop and key agents.
func (g *socketGuard) connectLocal(pid uint32, name []byte) error {
	if len(name) == 0 || name[0] == 0 { // an abstract name
		return g.connectAbstract(name)
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	path := string(name)
	if !filepath.IsAbs(path) {
		path = fmt.Sprintf("/proc/%d/cwd/%s", pid, path)
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return unix.ENOENT
	}
	if slices.ContainsFunc(g.rules, func(r rule) bool { return r.access == writable && within(r.path, path) }) {
		return nil
	}
	return unix.EACCES
}

func (g *socketGuard) connectAbstract(name []byte) error {
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		// The columns end with the inode and the name, whose NULs show as @.
		if fields := strings.Fields(line); len(fields) == 8 && fields[7] == strings.ReplaceAll(string(name), "\x00", "@") {
			if _, ours := g.listeners.Load(fields[6]); ours {
				return nil
			}
		}
	}
	return unix.ECONNREFUSED
}

// ownsPort reports whether nobody but the Runtime's commands listens on port.
func (g *socketGuard) ownsPort(port uint16) bool {
	found := false
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		for _, inode := range listeningOn(table, port) {
			if _, found = g.listeners.Load(inode); !found {
				return false
			}
		}
	}
	return found
}

func listeningOn(table string, port uint16) (inodes []string) {
	f, err := os.Open(table)
	if err != nil {
		return nil
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Scan(); lines.Scan(); {
		// The columns are: slot, address:port, peer, state, … and the inode, tenth.
		fields := strings.Fields(lines.Text())
		if len(fields) < 10 || fields[3] != "0A" { // listeners come first
			break
		}
		if n, _ := strconv.ParseUint(fields[1][strings.IndexByte(fields[1], ':')+1:], 16, 16); n == uint64(port) {
			inodes = append(inodes, fields[9])
		}
	}
	return inodes
}
