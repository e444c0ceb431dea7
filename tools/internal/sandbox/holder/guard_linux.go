package holder

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// A guard answers the trapped calls of one run.
//
// Under Landlock it never checks an address and then lets the caller connect,
// since another of the caller's threads could change the address in between. It
// makes each socket itself, keeps a copy, and connects that copy to the address
// it checked.
type guard struct {
	run     *run
	notices int
	// table is set under Landlock. Otherwise loopback is the private network.
	table    *socketTable
	loopback int
}

// start adds a filter to the calling thread, and answers the calls that it traps.
func (g *guard) start(rules ...program) (err error) {
	g.notices, err = installFilter(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, rules...)
	if err == nil {
		go g.serve()
	}
	return err
}

// serve answers until the run's last process has gone.
func (g *guard) serve() {
	var answering sync.WaitGroup
	defer unix.Close(g.notices)
	defer answering.Wait()
	for {
		poll := []unix.PollFd{{Fd: int32(g.notices), Events: unix.POLLIN}}
		if _, err := unix.Poll(poll, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if poll[0].Revents&unix.POLLIN == 0 {
			return
		}
		call := new(trapped)
		if _, err := ioctl(g.notices, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(call)); err == nil {
			answering.Go(func() { g.answer(call) }) // a connect may block
		}
	}
}

func (g *guard) answer(call *trapped) {
	v := verdict{id: call.id}
	var value int
	var err error
	switch call.number {
	case unix.SYS_SOCKET:
		if g.table == nil {
			value, err = g.privateSocket(call)
		} else {
			value, err = g.socket(call)
		}
	case unix.SYS_CONNECT:
		err = g.connect(call)
	case unix.SYS_IOCTL:
		value, err = g.openTerminal(call)
	case unix.SYS_BIND:
		g.table.release(call.socket())
		v.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case unix.SYS_LISTEN:
		g.table.listening(call.socket())
		v.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		var answered bool
		answered, err = g.rename(call)
		if !answered {
			v.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
	}
	v.value = int64(value)
	if err != nil {
		errno, _ := errors.AsType[unix.Errno](err)
		v = verdict{id: call.id, errno: -int32(cmp.Or(errno, unix.EACCES))}
	}
	_, _ = ioctl(g.notices, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&v)) // fails if the caller has gone
}

// socket returns the inode of the socket that is the call's first argument.
func (c *trapped) socket() string {
	link, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", c.pid, int32(c.args[0])))
	return strings.Trim(link, "socket:[]")
}

// descriptorInfo returns a field of what /proc says about the call's first argument.
func (c *trapped) descriptorInfo(field string, base int) (int, error) {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", c.pid, int32(c.args[0])))
	for line := range strings.Lines(string(info)) {
		if text, ok := strings.CutPrefix(line, field+":"); ok {
			value, err := strconv.ParseInt(strings.TrimSpace(text), base, 32)
			return int(value), err
		}
	}
	return 0, unix.EBADF
}

// openTerminal opens the other end of a pseudo-terminal that the caller holds.
// Landlock could allow only all of /dev/pts, with the user's own terminals.
func (g *guard) openTerminal(call *trapped) (int, error) {
	index, err := call.descriptorInfo("tty-index", 10)
	if err != nil {
		return 0, err
	}
	flags := int(call.args[2])
	fd, err := unix.Open(fmt.Sprint("/dev/pts/", index), flags&(unix.O_ACCMODE|unix.O_NONBLOCK)|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return inject(g.notices, injection{id: call.id, source: uint32(fd), newFlags: uint32(flags & unix.O_CLOEXEC)})
}

// privateSocket gives a run that has the machine's network a Unix socket of the
// private one. Abstract addresses, such as that of X11, belong to a network.
func (g *guard) privateSocket(call *trapped) (int, error) {
	kind := int(int32(call.args[1]))
	var fd int
	err := onDoomedThread(func() (err error) {
		if err := unix.Setns(g.loopback, unix.CLONE_NEWNET); err != nil {
			return err
		}
		fd, err = unix.Socket(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, int(int32(call.args[2])))
		return err
	})
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return inject(g.notices, injection{id: call.id, source: uint32(fd), newFlags: uint32(kind & unix.SOCK_CLOEXEC)})
}

func (g *guard) socket(call *trapped) (int, error) {
	flags := int(int32(call.args[1])) &^ socketTypeMask
	s := &socket{domain: int(int32(call.args[0])), kind: int(call.args[1] & socketTypeMask), protocol: int(int32(call.args[2]))}
	internet := s.domain == unix.AF_INET || s.domain == unix.AF_INET6
	switch {
	case s.domain == unix.AF_UNIX && s.kind != unix.SOCK_STREAM:
		// A datagram can be sent anywhere with no connect. Programs also open such
		// sockets only to ask about interfaces, so they get a kind that must connect.
		s.kind = unix.SOCK_SEQPACKET
	case s.domain == unix.AF_UNIX:
	case !internet:
		return 0, unix.EAFNOSUPPORT
	case s.kind != unix.SOCK_STREAM && s.kind != unix.SOCK_DGRAM:
		return 0, unix.EPERM
	case s.protocol != 0 && s.protocol != unix.IPPROTO_TCP && s.protocol != unix.IPPROTO_UDP:
		return 0, unix.EPROTONOSUPPORT
	}
	fd, err := g.open(s, flags)
	if err != nil {
		return 0, err
	}
	theirs, err := inject(g.notices, injection{id: call.id, source: uint32(fd), newFlags: uint32(flags & unix.SOCK_CLOEXEC)})
	if err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	g.table.add(s, fd)
	return theirs, nil
}

// open makes a socket like s. With no network it is tied to the loopback
// device, which the run cannot undo, so that its servers are not public.
func (g *guard) open(s *socket, flags int) (int, error) {
	fd, err := unix.Socket(s.domain, s.kind|flags|unix.SOCK_CLOEXEC, s.protocol)
	if err != nil || g.run.Network || s.domain == unix.AF_UNIX {
		return fd, err
	}
	if err := unix.BindToDevice(fd, "lo"); err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	// Each UDP packet can name its own address and device, so none may be sent.
	// Java and Gradle need such sockets all the same. The call takes effect,
	// for good, though it reports that the socket is not connected.
	if s.kind == unix.SOCK_DGRAM {
		_ = unix.Shutdown(fd, unix.SHUT_WR)
	}
	return fd, nil
}

func (g *guard) connect(call *trapped) error {
	address, err := readAddress(call)
	if err != nil {
		return err
	}
	switch binary.NativeEndian.Uint16(address) {
	case unix.AF_UNSPEC, unix.AF_NETLINK: // these leave a socket as it was made
		return nil
	case unix.AF_UNIX:
		return g.connectLocal(call, address)
	case unix.AF_INET:
		err = g.checkInternet(address, 4, 8)
	case unix.AF_INET6:
		err = g.checkInternet(address, 8, 24)
	default:
		err = unix.EAFNOSUPPORT
	}
	if err != nil {
		return err
	}
	return g.connectTo(call, address)
}

// readAddress copies a connect's address out of the caller's memory.
func readAddress(call *trapped) ([]byte, error) {
	size := int(int32(call.args[2]))
	if size < 2 || size > 128 {
		return nil, unix.EINVAL
	}
	address, err := call.read(call.args[1], size)
	if err == nil && len(address) < size {
		err = unix.EFAULT
	}
	return address, err
}

// read copies up to size bytes of the caller's memory.
func (c *trapped) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(size)
	n, err := unix.ProcessVMReadv(int(c.pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return data[:max(n, 0)], err
}

// checkInternet judges an address whose IP is in the bytes from start to end.
func (g *guard) checkInternet(address []byte, start, end int) error {
	if len(address) < end {
		return unix.EINVAL
	}
	ip, _ := netip.AddrFromSlice(address[start:end])
	ip = ip.Unmap()
	switch {
	case g.run.Network:
		return nil
	case !ip.IsLoopback() && !ip.IsUnspecified():
		return unix.ENETUNREACH
	case !g.table.mayReach(netip.AddrPortFrom(ip, binary.BigEndian.Uint16(address[2:]))):
		return unix.ECONNREFUSED
	}
	return nil
}

// connectLocal allows the sockets in folders that the run can write to, which
// leaves out those of Docker, the desktop and key agents.
func (g *guard) connectLocal(call *trapped, address []byte) error {
	name := address[2:]
	if len(name) == 0 || name[0] == 0 {
		if !g.table.ownsAbstract(name) {
			return unix.ECONNREFUSED
		}
		return g.connectTo(call, address)
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	path := string(name)
	if !strings.HasPrefix(path, "/") {
		path = fmt.Sprintf("/proc/%d/cwd/%s", call.pid, path)
	}
	// The socket is held open, so that no link can be changed after the check.
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	path, _ = os.Readlink(fdPath(fd))
	if !slices.ContainsFunc(g.run.Mounts, func(m Mount) bool { return m.Kind == Write && realpath.Within(m.Path, path) }) {
		return unix.EACCES
	}
	return g.connectTo(call, append(address[:2], fdPath(fd)...))
}

// connectTo connects the caller's socket to an address that has been checked.
func (g *guard) connectTo(call *trapped, address []byte) error {
	s, fd, err := g.table.take(call.socket())
	if err == nil && fd < 0 {
		fd, err = g.replace(call, s)
	}
	if err != nil {
		return err
	}
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
	g.table.add(s, fd)
	if errno == 0 || errno == unix.EINPROGRESS {
		g.table.connected(inodeOf(fd))
	}
	if errno != 0 {
		return errno
	}
	return nil
}

// replace swaps the caller's socket for a new one of the same kind. It is for
// the rare socket that is bound first, of which the guard keeps no copy.
func (g *guard) replace(call *trapped, s *socket) (int, error) {
	flags, err := call.descriptorInfo("flags", 8)
	if err != nil {
		return 0, err
	}
	fd, err := g.open(s, flags&unix.O_NONBLOCK)
	if err != nil {
		return 0, err
	}
	_, err = inject(g.notices, injection{
		id: call.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD,
		source: uint32(fd), fd: uint32(call.args[0]), newFlags: uint32(flags & unix.O_CLOEXEC),
	})
	if err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}
