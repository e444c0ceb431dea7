package secrets

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fileid"
)

const (
	// maxFileBytes is far above any file of keys or settings.
	maxFileBytes = 1 << 20
	// A value shorter than minValue is taken out only next to its name.
	minValue = 6
	// A value of plain letters or digits is a word or a number up to maxWord.
	maxWord = 11
	// minRandom is the length from which a value can be told to be a key by its look.
	minRandom = 20
)

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?["']?([\w.:/@-]+?)["']?\s*(?:=|:\s)\s*(.+)$`)
	secretName = regexp.MustCompile(`(?i)secret|token|passw|passphrase|pwd|pass($|[_.-])|credential|key|auth($|[_.-])|salt|dsn|webhook|extraheader`)
	// publicName marks settings that only say how or where a secret is used.
	publicName = regexp.MustCompile(`(?i)signingkey$|[_.-](file|path|dir|host|name|type|prefix|ttl|timeout|length|algorithm|enabled)$`)
	// login matches the user and the password of a URL.
	login = regexp.MustCompile(`://([^/@\s:]*)(?::([^/\s]*|[^/\s\d]\S*))?@`)
	// otherPassword matches a password in .netrc, in a query, and in .pgpass.
	otherPassword = regexp.MustCompile(`(?i)\bpassword\s+([^\s=]\S*)|[?&;](?:\w*token|\w*key|secret|password|pwd|sig)=([^&;\s"']+)|^(?:[^:=\s]+:){4}(\S+)$`)
	randomText    = regexp.MustCompile(`^[\w+/=.-]+$`)
)

type fileValues struct {
	id     fileid.ID
	values []string
}

// Redactor returns the Redactor of the secrets in the files at paths, which may
// be folders, and of those of earlier, which may be nil. Git's settings give
// only their logins.
func (s *Scanner) Redactor(paths []string, earlier *Redactor) *Redactor {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []string
	if earlier != nil {
		all = slices.Clone(earlier.values)
	}
	for _, path := range paths {
		all = append(all, s.valuesAt(path, true)...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	if s.redactor == nil || !slices.Equal(s.redactor.values, all) {
		s.redactor = NewRedactor(all)
	}
	return s.redactor
}

// HasValues reports whether the file or folder at path holds any secret value.
func (s *Scanner) HasValues(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.valuesAt(path, true)) > 0
}

func (s *Scanner) valuesAt(path string, descend bool) (values []string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil
	case info.IsDir() && descend:
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			values = append(values, s.valuesAt(filepath.Join(path, entry.Name()), false)...)
		}
		return values
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return nil
	case s.values[path].id != fileid.Of(info).ID:
		if s.values == nil {
			s.values = map[string]fileValues{}
		}
		content, _ := os.ReadFile(path)
		name := filepath.Base(path)
		isGitSettings := strings.Contains(name, "config") && !classify.SensitivePath(name)
		s.values[path] = fileValues{id: SettledID(info), values: Values(string(content), isGitSettings)}
	}
	return s.values[path].values
}

// Values returns the secret texts in a file: passwords, tokens and the lines of
// keys. Ordinary settings, such as "production" or a port, are not among them.
// With loginsOnly, no value counts for its look alone.
func Values(content string, loginsOnly bool) (values []string) {
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		// A key that is commented out is still a key.
		line = strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(line), "#"))
		if !utf8.ValidString(line) {
			continue
		}
		values = append(values, passwordsIn(line)...)
		match := assignment.FindStringSubmatch(line)
		if match == nil || strings.Trim(match[2], "=") == "" { // base64 ends in =
			if text := strings.Trim(line, `"',`); !loginsOnly && looksRandom(text) {
				values = append(values, text)
			}
			continue
		}
		name, value := match[1], unquote(match[2])
		// A URL is a secret as a whole only if its path is the key, as a webhook's is.
		plainURL := strings.Contains(value, "://") && !slices.ContainsFunc(strings.Split(value, "/"), looksRandom)
		named := secretName.MatchString(name) && !publicName.MatchString(name) && !plainURL
		switch {
		case value == "" || value[0] == '$' || strings.HasPrefix(value, "-----"):
		case named && isOrdinary(value):
			values = append(values, line[:strings.LastIndex(line, value)+len(value)], name+"="+value)
		case named:
			values = append(values, value)
			values = append(values, randomWords(value)...) // as in "Bearer …"
		case !loginsOnly && looksRandom(value):
			values = append(values, value)
		}
		if strings.Contains(value, `\n`) { // a key on one line
			values = append(values, randomWords(strings.ReplaceAll(value, `\n`, " "))...)
		}
	}
	return values
}

// passwordsIn finds the passwords that a line's own form marks as such.
func passwordsIn(line string) (values []string) {
	for _, match := range login.FindAllStringSubmatch(line, -1) {
		user, password := match[1], match[2]
		if password != "" && isOrdinary(password) {
			values = append(values, user+":"+password+"@")
		} else if password != "" {
			values = append(values, password)
		}
		if looksRandom(user) || password == "" && len(user) >= minRandom { // a token in the user's place
			values = append(values, user)
		}
	}
	for _, match := range otherPassword.FindAllStringSubmatch(line, -1) {
		if password := strings.Join(match[1:], ""); !isOrdinary(password) {
			values = append(values, password)
		}
	}
	return values
}

// unquote takes off quotes, or else a comment.
func unquote(value string) string {
	if quote := value[:1]; quote == `"` || quote == "'" {
		if end := strings.LastIndex(value, quote); end > 0 {
			return value[1:end]
		}
		return value[1:]
	}
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}

// isOrdinary reports whether a value is likely to turn up in output by chance.
func isOrdinary(value string) bool {
	isWord := strings.TrimFunc(value, unicode.IsLetter) == ""
	isNumber := strings.TrimFunc(value, unicode.IsDigit) == ""
	return len(value) < minValue || len(value) <= maxWord && (isWord || isNumber)
}

// looksRandom reports whether text often changes between small letters,
// capitals and digits, which names, hosts and paths do not.
func looksRandom(text string) bool {
	if len(text) < minRandom || !randomText.MatchString(text) {
		return false
	}
	kinds := []func(rune) bool{unicode.IsLower, unicode.IsUpper, unicode.IsDigit}
	changes, last := 0, -1
	for _, c := range text {
		kind := slices.IndexFunc(kinds, func(is func(rune) bool) bool { return is(c) })
		if kind >= 0 && last >= 0 && kind != last {
			changes++
		}
		last = kind
	}
	return changes >= 6
}

func randomWords(text string) []string {
	return slices.DeleteFunc(strings.Fields(text), func(word string) bool { return !looksRandom(word) })
}
