package gitguard

import (
	"slices"
	"strings"
)

const (
	// hidden stands where a login was.
	hidden = "[secret]"
	// minToken is the length from which the user of a URL is taken for a token.
	minToken = 20
)

// loginNames end the names of the settings and parameters that hold a login.
var loginNames = strings.Fields("token secret password passwd passphrase pass pwd apikey api-key api_key accesskey sig extraheader")

func isLoginName(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	return slices.ContainsFunc(loginNames, func(end string) bool { return strings.HasSuffix(name, end) })
}

// WithoutLogins returns a file of settings with its passwords and tokens
// hidden. It has as many lines as before.
func WithoutLogins(text string) string {
	var shown strings.Builder
	for line := range strings.Lines(text) {
		content := strings.TrimRight(line, "\\\r\n")
		shown.WriteString(hideValues(hideUsers(content)))
		shown.WriteString(line[len(content):])
	}
	return shown.String()
}

// HasLogin reports whether a file of settings holds a password or a token.
func HasLogin(text string) bool { return WithoutLogins(text) != text }

// hideUsers hides the logins that the URLs of a line have before their hosts.
func hideUsers(line string) string {
	parts := strings.Split(line, "://")
	for i := 1; i < len(parts); i++ {
		url, _, _ := strings.Cut(parts[i], " ")
		at := strings.LastIndexByte(url, '@')
		if at < 0 {
			continue
		}
		user, _, hasPassword := strings.Cut(url[:at], ":")
		switch {
		case strings.Contains(user, "/"): // the @ is in the path
		case len(user) >= minToken:
			parts[i] = hidden + parts[i][at:]
		case hasPassword:
			parts[i] = user + ":" + hidden + parts[i][at:]
		}
	}
	return strings.Join(parts, "://")
}

// hideValues hides the value of a setting that is a login, or else those of
// such parameters in it, as in a query or a helper's script.
func hideValues(line string) string {
	parts := strings.Split(line, "=")
	isSetting := len(parts) > 1 && !strings.Contains(parts[0], "://")
	if isSetting && isLoginName(parts[0]) {
		isSwitch := slices.Contains([]string{"", "true", "false"}, strings.TrimSpace(parts[1]))
		if isSwitch {
			return line
		}
		return parts[0] + "= " + hidden
	}
	for i := len(parts) - 1; i > 0; i-- {
		if isLoginName(parts[i-1]) {
			end := strings.IndexAny(parts[i]+" ", "&;\"\\ \t")
			parts[i] = hidden + parts[i][end:]
		}
	}
	return strings.Join(parts, "=")
}

// WithLogins puts the logins of original back into a changed copy that had
// none. Git leaves a line as it is unless it changes that very setting.
func WithLogins(text, original string) string {
	// originals has the lines with a login, by how they were shown.
	originals := map[string][]string{}
	for line := range strings.Lines(original) {
		if shown := WithoutLogins(line); shown != line {
			key := strings.TrimSpace(shown)
			originals[key] = append(originals[key], line)
		}
	}
	var restored strings.Builder
	for line := range strings.Lines(text) {
		key := strings.TrimSpace(line)
		if unused := originals[key]; len(unused) > 0 {
			line = strings.TrimSuffix(unused[0], "\n") + "\n"
			originals[key] = unused[1:]
		}
		restored.WriteString(line)
	}
	return restored.String()
}
