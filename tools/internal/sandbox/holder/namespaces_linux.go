package holder

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// namespaces confines runs with a view of the files that holds nothing else.
// All runs share the holder's processes and one private loopback.
type namespaces struct {
	// loopback is the network namespace of the runs that have no network.
	loopback int
	abi      int
}

func (n *namespaces) setUp(c *Config) (listeners []*os.File, err error) {
	n.abi = landlockABI()
	if n.abi < 2 { // nothing would keep one run from using another's rights
		return nil, errors.New("this kernel has no Landlock, or is older than 5.19")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return nil, fmt.Errorf("cannot mount in a user namespace: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return nil, fmt.Errorf("cannot mount /proc: %w", err)
	}
	for _, o := range c.Overlays {
		_ = o.mount() // the caches then start empty
	}
	// A machine may allow all of the above, and not what a view needs.
	probe, err := n.newView(nil)
	if err != nil {
		return nil, err
	}
	probe.close()

	// Only this thread leaves the machine's network, which some runs are given.
	err = onDoomedThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		n.loopback, err = unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err := errors.Join(err, raiseLoopback()); err != nil {
			return err
		}
		listeners, err = listenAll(c.Proxy, c.Forward)
		return err
	})
	return listeners, err
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// listenAll returns the proxy's listener, if there is one, and then the others.
// The proxy's port is picked last, so that it is none of theirs.
func listenAll(proxy bool, addresses []netip.AddrPort) (listeners []*os.File, _ error) {
	for _, address := range addresses {
		f, err := listen(address)
		if err != nil {
			return nil, err
		}
		listeners = append(listeners, f)
	}
	if !proxy {
		return listeners, nil
	}
	f, err := listen(netip.MustParseAddrPort("127.0.0.1:0"))
	return append([]*os.File{f}, listeners...), err
}

func listen(address netip.AddrPort) (*os.File, error) {
	family := unix.AF_INET6
	var name unix.Sockaddr = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		family = unix.AF_INET
		name = &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = errors.Join(unix.Bind(fd, name), unix.Listen(fd, unix.SOMAXCONN))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	return os.NewFile(uintptr(fd), "listener"), nil
}

// mount puts the overlay on top of its own upper folder.
func (o Overlay) mount() error {
	// A volatile overlay is not synced when it goes, which would flush the
	// whole disk. It leaves a mark that refuses the next mount.
	RemoveAll(o.Work)
	if err := os.Mkdir(o.Work, 0o700); err != nil {
		return err
	}
	// Descriptors stand in for paths, which may have commas and colons.
	var names []string
	for _, dir := range append([]string{o.Upper, o.Work}, o.Lower...) {
		fd, err := openPath(unix.AT_FDCWD, dir)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		names = append(names, fdPath(fd))
	}
	options := fmt.Sprintf("userxattr,volatile,upperdir=%s,workdir=%s,lowerdir=%s", names[0], names[1], strings.Join(names[2:], ":"))
	err := unix.Mount("overlay", o.Upper, "overlay", 0, options)
	// The kernel makes these with no rights, so the state folder could not be removed.
	for _, dir := range []string{"/work", "/work/incompat", "/work/incompat/volatile"} {
		_ = os.Chmod(o.Work+dir, 0o700)
	}
	return err
}

func (n *namespaces) newView(mounts []Mount) (*view, error) {
	v := &view{mounts: mounts, handle: -1, root: -1}
	err := onDoomedThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		v.handle, err = unix.Open("/proc/thread-self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		return buildTree(v)
	})
	if err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (n *namespaces) enter(r *run) error {
	if !r.Network {
		if err := unix.Setns(n.loopback, unix.CLONE_NEWNET); err != nil {
			return err
		}
	}
	if err := r.view.enter(); err != nil {
		return err
	}
	traps := renameTraps(r)
	if r.Network {
		traps = join(traps, localSocketTraps())
	}
	if len(traps) > 0 {
		g := &guard{run: r, loopback: n.loopback}
		err := g.start(noMountNamespaces(), traps)
		if err == nil {
			return n.separate(0)
		}
		// A process can have only one guard, and the host may be under its
		// container's. Git then cannot change the settings that are covered.
		if !errors.Is(err, unix.EBUSY) {
			return err
		}
	}
	if _, err := installFilter(0, noMountNamespaces()); err != nil {
		return err
	}
	if r.Network {
		return n.separate(unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
	}
	return n.separate(0)
}

// separate gives a run a Landlock domain of its own. It then cannot trace
// another run, or use that run's view through /proc, to gain its rights.
func (n *namespaces) separate(scopes uint64) error {
	var attr unix.LandlockRulesetAttr
	switch {
	case n.abi >= 6:
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | scopes
	case scopes != 0:
		return errors.New("in this container, the network can be given safely only from kernel 6.12 on")
	default: // a domain must handle some right, so handle one and allow it
		attr.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_REFER
	}
	ruleset, err := newRuleset(attr)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	if attr.Handled_access_fs != 0 {
		allowPath(ruleset, "/", attr.Handled_access_fs)
	}
	return restrictThread(ruleset)
}
