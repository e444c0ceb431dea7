package holder

import (
	"bufio"
	"errors"
	"io"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// Config is what a holder is told first.
type Config struct {
	// Namespaces is false where user namespaces are unavailable. Landlock and
	// a guard of sockets then do the confining.
	Namespaces bool
	// Temp is removed if the host dies.
	Temp     string
	Overlays []Overlay
	// Proxy asks for a listener on a loopback port that commands can reach.
	Proxy bool
	// Forward lists the machine's loopback services that commands may use.
	// With namespaces, each gets a listener at the same address.
	Forward []netip.AddrPort
}

// A Run is a program to start.
type Run struct {
	Argv, Env []string
	Dir       string
	// Mounts lists parents before their children.
	Mounts []Mount
	// Network gives the run the machine's network.
	Network bool
	// Git, if set, vets the settings that the run writes, and is enforced when no
	// host is left to do it. Mounts of Settings need it.
	Git *gitguard.Baseline
	// Locks is how many of the run's first files are only kept open until it ends.
	Locks int
	// MayMove lets the run move a pinned folder if no other has a share. Its first
	// lock must be what [Share] has returned.
	MayMove bool
	// Detached makes this the holder's only run, which outlives the host. Its
	// last two files are then sockets. A first line on one starts the program,
	// a second stops it, and the exit status comes back as a line. The run is
	// killed when the other, the lifeline, is closed.
	Detached bool
}

// A message goes either way between the host and the holder.
type message struct {
	// ID names the run that the message is about.
	ID uint64
	// Files counts the descriptors that come with the message.
	Files int

	// From the host.
	Config     *Config
	Run        *Run
	Stop, Quit bool

	// From the holder. With none of these, it has done as asked.
	Error string
	Stale bool
	Exit  *Exit
}

// maxFiles is the kernel's limit for one message.
const maxFiles = 253

// A wire carries messages on one socket and their descriptors on another, so
// that buffered reads of the first cannot drop any.
type wire struct {
	messages, files *os.File
	incoming        *bufio.Reader

	sending sync.Mutex
}

func newWire(messages, files *os.File) *wire {
	return &wire{messages: messages, files: files, incoming: bufio.NewReader(messages)}
}

func (w *wire) send(m message, files ...*os.File) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	m.Files = len(files)
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, f := range files {
			fds[i] = int(f.Fd())
		}
		if err := unix.Sendmsg(int(w.files.Fd()), []byte{0}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL); err != nil {
			return err
		}
	}
	_, err := w.messages.Write(Encode(m))
	return err
}

// next reads a message, without its descriptors.
func (w *wire) next() (message, error) {
	var m message
	if err := Decode(w.incoming, &m); err != nil {
		return message{}, err
	}
	return m, nil
}

func (w *wire) receive() (message, []*os.File, error) {
	m, err := w.next()
	if err != nil || m.Files == 0 {
		return m, nil, err
	}
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	_, length, _, _, err := unix.Recvmsg(int(w.files.Fd()), []byte{0}, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return m, nil, err
	}
	parts, err := unix.ParseSocketControlMessage(control[:length])
	if err != nil || len(parts) != 1 {
		return m, nil, io.ErrUnexpectedEOF
	}
	fds, err := unix.ParseUnixRights(&parts[0])
	files := make([]*os.File, len(fds))
	for i, fd := range fds {
		files[i] = os.NewFile(uintptr(fd), "sandbox")
	}
	return m, files, err
}

func (w *wire) close() { closeAll(w.messages, w.files) }

//go:noinline
func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // it may be nil, or closed
	}
}

// reply is the holder's answer to the request with that id.
func reply(id uint64, err error) message {
	if err == nil {
		return message{ID: id}
	}
	return message{ID: id, Error: err.Error(), Stale: errors.Is(err, ErrStale)}
}

// err is the inverse of reply.
func (m message) err() error {
	switch {
	case m.Stale:
		return ErrStale
	case m.Error != "":
		return errors.New(m.Error)
	}
	return nil
}
