package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// What programs print when the sandbox stops them.
var (
	networkDenial = regexp.MustCompile(`(?i:network is unreachable|could(n't| not) resolve (host|proxy)|name resolution|no such host|` +
		`name or service not known|nodename nor servname|failed to lookup address|dns error|dial (tcp|udp)|connection refused|` +
		`failed to connect|couldn't connect|unable to resolve host|unknown ?host|temporary failure resolving)|` +
		`\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED)\b`)
	writeDenial = regexp.MustCompile(`(?i:read-only file system|resource busy)|\b(EROFS|EBUSY)\b`)
	anyDenial   = regexp.MustCompile(`(?i:permission denied|operation not permitted|access ?denied)|\b(EACCES|EPERM)\b`)
	absence     = regexp.MustCompile(`(?i:no such file|not found|does not exist|can(no|')t (open|find|cd)|directory nonexistent)|\bENOENT\b`)
	pathWord    = regexp.MustCompile(`[\pL\pN_@%+~./-]*[./][\pL\pN_@%+~./-]*[\pL\pN_]|[\pL\pN_-]+`)
)

// maxExplained is how many lines, from the end of the output, are looked at.
const maxExplained = 200

// A Denial is something that the sandbox seems to have kept from a run.
type Denial struct {
	Why string
	// Grant is the argument of run_shell that would allow it, or "".
	Grant string
}

// Explain looks in a run's output for signs that the sandbox stopped it. Why is
// "" if there are none.
func (p *Process) Explain(output string) Denial {
	s := p.station
	if s.backend == Unconfined {
		return Denial{}
	}
	if s.proxy != nil && !p.launch.network {
		if address := s.proxy.Refused(p.began); address != "" {
			return Denial{fmt.Sprintf("%.200s is not among the hosts that commands may reach", address), "allow_network:true"}
		}
	}
	if !p.launch.network && networkDenial.MatchString(output) {
		why := "commands have no network, and reach only the servers that commands have started"
		if s.proxy != nil {
			why = "commands reach only their own servers, and the allowed hosts through $HTTPS_PROXY"
		}
		return Denial{why, "allow_network:true"}
	}
	lines := strings.Split(output, "\n")
	lines = lines[max(0, len(lines)-maxExplained):]
	if d := p.explainPin(lines); d.Why != "" {
		return d
	}
	var guess Denial
	for _, line := range slices.Backward(lines) {
		d, sure := p.explainLine(line[:min(len(line), 1000)])
		if sure {
			return d
		}
		guess = cmp.Or(guess, d)
	}
	return cmp.Or(p.explainMask(output), guess)
}

// explainPin tells of a pinned folder that could not be moved. That comes before
// other denials, since some programs then copy the folder and fail to remove it.
func (p *Process) explainPin(lines []string) Denial {
	for _, line := range lines {
		if !strings.Contains(line, "resource busy") && !strings.Contains(line, "EBUSY") {
			continue
		}
		for _, word := range pathWord.FindAllString(line, 64) {
			for _, pin := range p.launch.pins {
				if filepath.Base(pin.Path) == filepath.Base(word) {
					return Denial{Why: pin.Path + " holds a hidden file. A folder with a secret can be moved only by a foreground command, while no job or other command runs"}
				}
			}
		}
	}
	return Denial{}
}

// explainLine judges the paths in one line by what the run could really do with
// them. sure is false if it can go only by the line's wording.
func (p *Process) explainLine(line string) (_ Denial, sure bool) {
	cannotWrite := writeDenial.MatchString(line)
	denied := cannotWrite || anyDenial.MatchString(line)
	if !denied && !absence.MatchString(line) {
		return Denial{}, false
	}
	namesPath := false
	// The first path of a line is often that of the program.
	for _, word := range slices.Backward(pathWord.FindAllString(line, 64)) {
		if !strings.Contains(word, "/") && !exists(filepath.Join(p.launch.Dir, word)) {
			continue
		}
		path := realpath.Of(p.station.absolute(p.launch.Dir, word))
		if isProgram(path) && namesPath {
			continue
		}
		namesPath = true
		if d := p.explainPath(path, denied, cannotWrite); d.Why != "" {
			return d, true
		}
	}
	switch {
	case denied && p.launch.ReadOnly:
		return readOnlyDenial, false
	case cannotWrite || denied && !namesPath:
		return Denial{"commands can write only to the workspace, $TMPDIR and build caches", "allow_write"}, false
	}
	return Denial{}, false
}

var readOnlyDenial = Denial{Why: "the workspace is read-only here; only $TMPDIR and build caches can be written"}

func isProgram(path string) bool {
	return contains([]string{"bin", "sbin"}, filepath.Base(filepath.Dir(path)))
}

func (p *Process) explainPath(path string, denied, cannotWrite bool) Denial {
	s := p.station
	m := mountOf(p.launch.mounts, path)
	inTemp := m.Source != "" && m.Path == "/tmp"
	closed := m.Kind == holder.Hide || inTemp && path != m.Path && !exists(m.Source+path[len(m.Path):])
	inSharedTemp := s.backend != Namespaces && filepath.Dir(path) == realpath.Of("/tmp")
	switch {
	case path == "" || withinAny([]string{"/proc", "/dev", "/sys"}, path):
		return Denial{}
	case s.neverOpen(path) && closed:
		return Denial{Why: path + " is closed to commands"}
	case inSharedTemp && closed && denied && !exists(path):
		return Denial{Why: "commands cannot use /tmp here; use $TMPDIR"}
	case closed && exists(path) && !cannotWrite:
		return Denial{path + " is closed to commands", fmt.Sprintf("allow_read:[%q], or allow_write", path)}
	case denied && p.launch.ReadOnly && within(s.ws.Dir, path):
		return readOnlyDenial
	case cannotWrite && within(s.gitDir(), path) && m.Kind != holder.Hide:
		return Denial{"commands cannot change or remove git's hooks and settings", `allow_write:[".git"]`}
	case m.Kind == holder.Write:
		return Denial{}
	case denied || closed && exists(filepath.Dir(path)) && filepath.Dir(path) != "/" && p.writesTo(path):
		return Denial{"commands cannot write to " + path, fmt.Sprintf("allow_write:[%q]", nearestExisting(path))}
	}
	return Denial{}
}

// writesTo reports whether the script seems to write a file of that name. In a
// closed folder, such a write fails as if the folder were missing.
func (p *Process) writesTo(path string) bool {
	writing := regexp.MustCompile(`(>|\b(cp|mv|tee|touch|mkdir|install|ln|-o)\b[^;&|]*)\s*\S*` + regexp.QuoteMeta(filepath.Base(path)))
	return writing.MatchString(p.launch.Script)
}

// nearestExisting returns path, or the nearest folder above it that exists.
func nearestExisting(path string) string {
	for {
		if _, err := os.Stat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

// explainMask tells of a masked file that the output mentions.
func (p *Process) explainMask(output string) Denial {
	for _, path := range p.launch.secrets.masked {
		if p.exit.Status != 0 && strings.Contains(output, filepath.Base(path)) && mountOf(p.launch.mounts, path).Kind == holder.Hide {
			return Denial{path + " holds secrets, so commands find it empty, or as git has it", fmt.Sprintf("allow_read:[%q]", path)}
		}
	}
	return Denial{}
}
