// Package classify rates shell text before it runs, lists its commands and
// their effects ([Read]), and explains its exit status afterwards ([Exit]).
//
//	v := classify.New().Classify("git status && rm -rf build")
//	fmt.Println(v.Risk) // dangerous
//
// The text is parsed as bash, every command in it is rated from tables, and
// the highest rating wins. The package does no I/O, so it cannot see what a
// script, an alias or a configuration file holds: a rating is advice, and a
// sandbox is what enforces it.
package classify

// Risk says how much harm a command can do.
type Risk string

// The three levels of risk.
const (
	// Safe commands only read.
	Safe Risk = "safe"
	// Caution commands change state in a recoverable way, run a project's own
	// code, or are unknown.
	Caution Risk = "caution"
	// Dangerous commands discard work, delete data, publish, escalate or
	// touch secrets.
	Dangerous Risk = "dangerous"
)

//go:noinline
func (r Risk) rank() int {
	switch r {
	case "":
		return 0
	case Safe:
		return 1
	case Caution:
		return 2
	}
	return 3
}

// Verdict is a rating and the reason for it.
type Verdict struct {
	Risk   Risk
	Reason string
}

// Classifier rates shell text.
//
// Classify gets the exact text that would be passed to bash -c. It must not
// run it, must be safe for concurrent use, and must return one of the three
// levels with a reason that a model can act on. Safe is a promise that the
// text only reads, so whatever is not understood must be rated higher.
type Classifier interface {
	Classify(command string) Verdict
}

// Func makes a [Classifier] of a function.
type Func func(command string) Verdict

// Classify returns f(command).
func (f Func) Classify(command string) Verdict { return f(command) }

// Rule is a host's own rating for a command. It applies to each simple
// command, wrapped or not, and wins over the built-in tables. It never hides
// the risk of a redirect, a substitution, an environment variable, a
// sensitive path or a command that the matched one runs.
type Rule struct {
	// Prefix is a program's base name and its leading arguments, such as
	// {"git", "push"}. A rule that lowers the rating needs exactly these
	// arguments first. One that raises it also matches with options among
	// them, as in git -C dir push. An empty Prefix matches nothing.
	Prefix []string
	// Risk is the rating. Anything but the three levels counts as Dangerous.
	Risk Risk
	// Reason explains the rating. If empty, it names the rule.
	Reason string
}

// New returns the built-in classifier with the host's rules added. Of several
// rules that match, the longest wins, and then the strictest.
//
// Text over 1 MiB, or nested too deeply to follow, is rated Dangerous, as is
// any text whose commands cannot be known before it runs, such as a download
// piped into a shell.
func New(rules ...Rule) Classifier {
	own := make([]Rule, 0, len(rules))
	for _, r := range rules {
		if len(r.Prefix) > 0 {
			own = append(own, normalRule(r))
		}
	}
	return &builtIn{own}
}

type builtIn struct{ rules []Rule }

func (b *builtIn) Classify(command string) Verdict { return rate(command, b.rules, nil) }
