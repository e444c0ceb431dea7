package secrets

import (
	"io"
	"slices"
	"sort"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[secret]"

// maxHeld bounds the output that waits because it keeps looking like a secret's start.
const maxHeld = 64 << 10

// A Redactor takes a set of texts out of output. It is safe for concurrent use.
type Redactor struct {
	values   []string // sorted
	longest  int
	replacer *strings.Replacer
}

// NewRedactor returns the Redactor of values, none of which spans lines.
func NewRedactor(values []string) *Redactor {
	r := &Redactor{values: slices.Sorted(slices.Values(values))}
	// A Replacer prefers the earlier of two texts that start at one place.
	byLength := slices.Clone(values)
	sort.Slice(byLength, func(i, j int) bool { return len(byLength[i]) > len(byLength[j]) })
	var pairs []string
	for _, value := range byLength {
		r.longest = max(r.longest, len(value))
		pairs = append(pairs, value, markFor(value))
	}
	r.replacer = strings.NewReplacer(pairs...)
	return r
}

// markFor keeps the name, or the user, that an ordinary password was listed with.
func markFor(value string) string {
	if user, _, found := strings.Cut(value, ":"); found && strings.HasSuffix(value, "@") {
		return user + ":" + Mark + "@"
	}
	match := assignment.FindStringSubmatch(value)
	if match != nil && secretName.MatchString(match[1]) && !looksRandom(match[1]) {
		return match[1] + "=" + Mark
	}
	return Mark
}

// Redact returns text without the secrets.
func (r *Redactor) Redact(text string) string {
	if len(r.values) == 0 {
		return text
	}
	return r.replacer.Replace(text)
}

// Ready returns how much of unfinished output can be redacted now, which is up
// to a place that is inside no secret.
func (r *Redactor) Ready(text string) int {
	ready := len(text) - r.pending(text)
	// What may be the start of one secret can also be the end of another.
	for limit := ready - maxHeld; ready > limit; {
		more := r.pending(text[:ready])
		if more == 0 {
			break
		}
		ready -= more
	}
	return ready
}

// pending returns the length of the end of text that may be the start of a secret.
func (r *Redactor) pending(text string) int {
	// No secret spans lines.
	start := max(strings.LastIndexByte(text, '\n')+1, len(text)-r.longest)
	for ; start < len(text); start++ {
		end := text[start:]
		i, _ := slices.BinarySearch(r.values, end)
		if i < len(r.values) && strings.HasPrefix(r.values[i], end) {
			return len(end)
		}
	}
	return 0
}

// Copy copies from src to dst without the secrets, until src ends. It asks for
// the Redactor of each piece, since there may be new secrets by then.
func Copy(dst io.Writer, src io.Reader, redactor func() *Redactor) {
	buffer := make([]byte, 32<<10)
	held := ""
	for {
		n, err := src.Read(buffer)
		r := redactor()
		if len(r.values) == 0 && held == "" {
			_, _ = dst.Write(buffer[:n])
		} else {
			text := held + string(buffer[:n])
			ready := len(text)
			if err == nil {
				ready = r.Ready(text)
			}
			held = text[ready:]
			_, _ = io.WriteString(dst, r.Redact(text[:ready]))
		}
		if err != nil {
			return
		}
	}
}
