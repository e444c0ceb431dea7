package classify

import (
	"path"
	"strings"
)

const (
	// The value of these options is a pattern, a message or a selector.
	textOptions = "--exclude* --ignore* --skip* --hide --filter --extend-exclude --omit -m -am --message --title --body " +
		"--grep --author --format --pretty --query --jq --template --description --notes -run -k --set"

	systemPaths = "/ /etc /etc/* /usr /usr/bin* /usr/sbin* /usr/lib* /usr/local /usr/local/bin* /usr/local/sbin* /usr/local/lib* " +
		"/usr/share* /usr/include* /bin /bin/* /sbin /sbin/* /lib /lib/* /lib64* /boot /boot/* /dev /dev/* /proc/* /sys/* " +
		"/var /var/lib* /var/log* /var/spool* /opt /home /root /Users /System* /Library* /private/etc* ~"
	startupFiles = ".bashrc .bash_profile .bash_login .bash_history .profile .zshrc .zshenv .zprofile .zsh_history .gitconfig"
)

// fileArgs checks the arguments that may name files for sensitive paths.
func (w *walker) fileArgs(args []string) {
	for i := 0; i < len(args); i++ {
		name, _, attached := strings.Cut(args[i], "=")
		switch {
		case !isOption(name) || !matchesAny(name, textOptions):
			w.file(args[i])
		case !attached && i+1 < len(args) && takesText(name, args[i+1]):
			i++
		}
	}
}

// takesText tells --exclude .git and -m "a message" from --ignore-case .env
// and wc -m .env, where the option has no value and a file follows.
func takesText(option, next string) bool {
	if in(option, "-m -am -k") {
		return strings.Contains(next, " ")
	}
	return !matchesAny(option, "--ignore-* --skip-* --exclude-*") ||
		matchesAny(option, "*-dir *-dirs *-pattern *-glob *-files")
}

// file rates naming arg as a file. The path may be part of the argument, as
// in if=PATH, @PATH, HEAD:PATH and PATH:/mount.
func (w *walker) file(arg string) {
	if matchesAny(arg, "!* :!* :^* :(exclude* http://* https://*") || strings.Contains(arg, "\n") {
		return
	}
	for piece := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune("=:@,<", r) }) {
		if isOption(piece) && piece[1] != '-' {
			piece = piece[2:]
		}
		if SensitivePath(piece) || aimsAtSecret(piece) || matchesAny(piece, "/etc/shadow /etc/gshadow /etc/sudoers*") ||
			strings.HasPrefix(piece, "/proc/") && strings.HasSuffix(piece, "/environ") {
			w.raise(Dangerous, "names the sensitive path "+show(piece))
		}
	}
}

// aimsAtSecret reports whether a glob such as .en* picks out a sensitive name,
// unlike * and .*, which match everything.
func aimsAtSecret(glob string) bool {
	if !strings.ContainsAny(glob, "*?[") {
		return false
	}
	for part := range strings.SplitSeq(glob, "/") {
		if len(part) > 64 || !matchesAny(part, ".* id_*") || globMatches(part, ".zzz") || globMatches(part, ".zzzzz") {
			continue
		}
		for _, names := range [][]string{secretFolders, secretFiles, sshKeyNames} {
			for _, name := range names {
				if globMatches(part, name) {
					return true
				}
			}
		}
	}
	return false
}

func globMatches(glob, name string) bool {
	ok, _ := path.Match(glob, name) // a malformed glob matches nothing
	return ok
}

// discards reports whether writing to file leaves nothing behind.
func discards(file string) bool {
	return in(file, "/dev/null /dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2 "+substitutedFile)
}

// writing rates a write to file.
func (w *walker) writing(file string) (Risk, string) {
	if w.systemPath(file) {
		return Dangerous, "changes the system path " + show(file)
	}
	return Caution, "writes to " + show(file)
}

func (w *walker) systemPath(file string) bool {
	if !matchesAny(file, "/* ~*") {
		w.spend(len(w.dir))
		file = path.Join(w.dir, file)
	}
	file = path.Clean(strings.TrimSuffix(file, "*"))
	if strings.HasPrefix(file, "../../") {
		file = "/" + strings.TrimLeft(file, "./") // enough of these lead to the root
		return matchesAny(file, "/etc/* /dev/* /usr/* /boot/*")
	}
	if matchesAny(file, "/dev/shm/* /dev/fd/*") {
		return false
	}
	return matchesAny(file, systemPaths) || matchesAny(file, "~/* /root/* /home/* /Users/*") && in(path.Base(file), startupFiles)
}
