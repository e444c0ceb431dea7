package classify

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// A program rates the calls of one command.
type program func(*call)

// A table maps names, separated by spaces, to how they are rated.
type table map[string]program

var programs = sync.OnceValue(func() map[string]program {
	all := map[string]program{}
	for _, t := range tables() {
		for names, p := range t {
			for name := range strings.FieldsSeq(names) {
				all[name] = p
			}
		}
	}
	return all
})

func tables() []table {
	return []table{
		coreutils(), textTools(), shells(), wrapping(), inlineCode(), versionControl(),
		buildTools(), containers(), clouds(), databases(), network(), system(),
	}
}

// A call is one simple command. Its verdict is what a host's rule can replace;
// what it reports to the walker, such as the commands it runs, stands.
type call struct {
	w       *walker
	name    string // for reasons: the program, and then its subcommand
	args    []string
	files   []string // the arguments that may name files; at first, all
	verdict Verdict
	effects effects
}

func (c *call) rate(risk Risk, what string) {
	if risk.rank() > c.verdict.Risk.rank() {
		c.verdict = Verdict{risk, show(c.name) + " " + what}
	}
}

func (c *call) safe() { c.rate(Safe, "only reads") }

//go:noinline
func (c *call) caution(what string) { c.rate(Caution, what) }

//go:noinline
func (c *call) danger(what string) { c.rate(Dangerous, what) }

// safeUnless rates a program that only reads, except with certain arguments.
func (c *call) safeUnless(changes bool, what string) {
	switch {
	case changes:
		c.caution(what)
	case slices.ContainsFunc(c.args, mayBeAnyOption):
		c.caution("is given arguments that are known only at run time")
	default:
		c.safe()
	}
}

func mayBeAnyOption(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return strings.HasPrefix(arg, anything) || isOption(arg) && strings.Contains(name, anything)
}

// dangerIf rates a program that changes state, for good with certain arguments.
func (c *call) dangerIf(destroys bool, what string) {
	if destroys {
		c.danger(what)
	}
	c.caution(changesState)
}

func (c *call) writes(files ...string) {
	for _, file := range files {
		if !discards(file) && file != "-" {
			c.verdict.raise(c.w.writing(file))
		}
	}
}

const (
	changesState = "changes files or other state"
	runsCode     = "runs code that can change files"
	deletesData  = "deletes or overwrites data for good"
	hiddenCode   = "runs code that cannot be seen before it runs"
	showsSecrets = "prints credentials"

	systemBins = "/bin /usr/bin /usr/local/bin /sbin /usr/sbin /opt/homebrew/bin /usr/local/go/bin"
)

func reads(c *call) { c.safe() }

//go:noinline
func always(risk Risk, what string) program { return func(c *call) { c.rate(risk, what) } }

// readsUnless is a program that only reads unless it gets one of the flags.
//
//go:noinline
func readsUnless(flags, valued string) program {
	return func(c *call) {
		c.safeUnless(options(c.args, valued).has(flags), "is given an option that writes or runs code")
	}
}

// run rates a simple command.
func (w *walker) run(argv []string) {
	direct := w.reader.takeHandOver()
	cost := 0
	for _, arg := range argv {
		cost += len(arg) + 1
	}
	if len(argv) == 0 || !w.enter(cost) {
		return
	}
	defer w.leave()
	dir, base := path.Split(argv[0])
	c := &call{w: w, name: base, args: argv[1:], files: argv[1:]}
	open := w.reader.beginCall(argv, direct)
	p := w.program(base)
	switch {
	case w.funcs[argv[0]]:
		w.bind(c.args)
		if p != nil {
			p(c)
		}
	case !known(base) || base != "[" && strings.ContainsAny(base, "*?["):
		c.verdict = Verdict{Dangerous, "the program to run is known only at run time"}
	case p == nil:
		c.caution("is not known to be read-only")
		if i := slices.Index(c.args, "rm"); i >= 0 && leadingOptions(c.args[i+1:], "").is("-r -R -f") {
			c.danger("is given rm with -r or -f, and may run it")
		}
	case asksForHelp(base, c.args):
		c.rate(Safe, "only prints its help or version")
	default:
		p(c)
	}
	if dir != "" && !in(path.Clean(dir), systemBins) {
		c.caution("is run from a folder that can hold any program")
		w.file(argv[0])
		if text := w.files[path.Clean(argv[0])]; isShellScript(text) {
			w.script(text)
		}
	}
	c.safe()
	w.fileArgs(c.files)
	w.conclude(c, base, argv[1:])
	w.reader.endCall(open, c)
}

// conclude settles a call's verdict by the host's rules, and adds it to that
// of the text.
func (w *walker) conclude(c *call, name string, args []string) {
	builtIn := c.verdict
	builtIn.raise(c.effects.loss.Risk, c.effects.loss.Reason)
	final := applyRules(w.rules, name, args, builtIn)
	onlyLoses := final == c.effects.loss && c.verdict.Risk != Dangerous && !forbids(w.rules, name, args)
	c.verdict = final
	if onlyLoses {
		w.verdict.raise(final.Risk, final.Reason)
		return
	}
	w.raise(final.Risk, final.Reason)
}

func isShellScript(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return text != "" && (!strings.HasPrefix(first, "#!") || strings.Contains(first, "sh"))
}

// program finds a program's entry, also under names such as python3.12,
// mkfs.ext4, rimraf@5, git.exe and, for macOS, RM.
func (w *walker) program(name string) program {
	if p, ok := w.programs[name]; ok {
		return p
	}
	stem := strings.ToLower(name)
	stem, _, _ = strings.Cut(strings.TrimSuffix(stem, ".exe"), "@")
	if strings.HasPrefix(stem, "mkfs.") {
		stem = "mkfs"
	}
	if bare := strings.TrimRight(stem, "0123456789."); in(bare, "python pypy pip ruby perl php lua node") {
		return w.programs[bare]
	}
	p := w.programs[stem]
	if p == nil {
		return nil
	}
	return func(c *call) {
		p(c)
		c.caution("is not known to be read-only")
	}
}

func asksForHelp(name string, args []string) bool {
	if len(args) != 1 {
		return false
	}
	switch args[0] {
	case "--help", "--version":
		return true
	case "-v":
		return in(name, "node npm npx yarn pnpm bun deno ruby perl php gcc g++ cc clang make mvn gradle docker tsc lua gem terraform")
	case "-V":
		return in(name, "cargo rustc pip pip3 uv ssh curl wget psql mysql") || strings.HasPrefix(name, "python")
	case "-version":
		return in(name, "java javac kotlinc scala ffmpeg mvn terraform sqlite3")
	}
	return false
}
