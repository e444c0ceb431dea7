package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

type seatbelt struct{}

func chooseBackend(name string) (backend, error) {
	if name != "" && name != Seatbelt {
		return nil, fmt.Errorf("there is no %s on macOS", name)
	}
	if _, err := os.Stat(sandboxExec); err != nil {
		return nil, err
	}
	return seatbelt{}, nil
}

func fallBack(backend) backend { return nil }

func (seatbelt) name() string { return Seatbelt }
func (seatbelt) Close() error { return nil }

// start passes paths as parameters, so that none is read as profile text. In a
// profile the last matching rule wins.
func (seatbelt) start(l *launch) error {
	profile := []string{
		`(version 1) (allow default) (deny file-write*) (deny appleevent-send) (deny lsopen)`,
		`(deny signal) (allow signal (target same-sandbox))`,
		`(deny mach-lookup (global-name "com.apple.SecurityServer"))`,
		`(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (regex #"^/dev/(fd/|ttys)"))`,
		`(deny network-outbound (remote unix-socket))`,
	}
	if l.box.Network {
		profile = append(profile, `(allow network-outbound (literal "/private/var/run/mDNSResponder"))`)
	} else {
		profile = append(profile, `(deny network-outbound (remote ip)) (allow network-outbound (remote ip "localhost:*"))`)
	}
	args := []string{sandboxExec}
	rules := append(l.paths(), l.box.secrets.find(l.box.ws)...)
	for i, r := range append(rules, rule{path: filepath.Join(l.box.ws.Dir, ".git", "hooks"), access: readable}) {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, r.path))
		profile = append(profile, strings.ReplaceAll([]string{
			hidden:   `(deny file-read-data file-write* PATH)`,
			readable: `(allow file-read-data PATH) (deny file-write* PATH)`,
			writable: `(allow file-read-data file-write* network-outbound PATH)`,
		}[r.access], "PATH", fmt.Sprintf(`(subpath (param "P%d"))`, i)))
	}
	l.cmd.Path, l.cmd.Args = sandboxExec, append(append(args, "-p", strings.Join(profile, "\n")), l.cmd.Args...)
	return l.spawn()
}
