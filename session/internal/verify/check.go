package verify

import (
	"path"
	"slices"
	"strings"
)

// A Check is a test or a build, in a form that can be compared with another.
type Check struct {
	// Runner is the program and its subcommand, such as "go test".
	Runner string `json:"runner"`
	Test   bool   `json:"test,omitempty"`
	// Targets are what it covers. One that ends in "/..." has all below it.
	Targets []string `json:"targets"`
	// Flags are the flags and variables that may change the verdict.
	Flags []string `json:"flags,omitempty"`
}

// runners lists the known tools: true for those that test, false for builds.
var runners = map[string]bool{
	"go test": true, "go build": false, "go vet": false, "gotestsum": true,
	"pytest": true, "py.test": true, "unittest": true, "tox": true, "nox": true, "mypy": false, "py_compile": false,
	"jest": true, "vitest": true, "mocha": true, "ava": true, "node --test": true, "deno test": true, "bun test": true, "playwright test": true, "tsc": false,
	"cargo test": true, "cargo nextest": true, "cargo build": false, "cargo check": false, "cargo clippy": false,
	"ctest": true, "cmake --build": false, "ninja": false, "meson test": true, "bazel test": true, "bazel build": false,
	"dotnet test": true, "dotnet build": false, "swift test": true, "swift build": false, "zig test": true, "zig build": false,
	"rspec": true, "phpunit": true, "prove": true, "bats": true, "mix test": true, "mix compile": false,
	"dart test": true, "flutter test": true, "cabal test": true, "stack test": true, "sbt test": true,
}

// includes lists the runners whose pass says as much as another's.
var includes = map[string][]string{
	"go test": {"go build"}, "go vet": {"go build"}, "cargo test": {"cargo build", "cargo check"}, "cargo build": {"cargo check"},
	"pytest": {"unittest", "py.test", "python"}, "unittest": {"python"}, "node --test": {"node"},
}

var (
	// taskRunners run what a project defines, so the task's name tells its kind.
	taskRunners  = strings.Fields("make gmake just rake task npm yarn pnpm bun mvn mvnw gradle gradlew")
	interpreters = strings.Fields("python node bash sh ruby perl php tsx")
	testName     = lazy(`(?i)(^|[^a-z])(tests?|specs?|checks?|verify|t)($|[^a-z])`)
	testFile     = lazy(`(?i)(^|[^a-z])(run_?)?(tests?|specs?|checks?|verify)($|[^a-z])`)
	buildName    = lazy(`^(build|all|compile|package|typecheck)\b`)
	python       = lazy(`^python[\d.]*$`)

	// quiet flags change how a check reports, not what it finds.
	quiet = lazy(`^(--|-v+|-q+|-x|-s|-b|-f|-B|-j\d*|-r[aAfEsxXpP]+|--?(verbose|quiet|silent|json|cover|coverage|failfast|exitfirst|no-header|no-fail-fast|nocapture|offline|locked|runInBand|no-color|no-print-directory|disable-warnings)` +
		`|--?(count|timeout|tb|color|maxfail|durations|reporter|test-reporter|coverprofile|capture|parallel|mod)=.*` +
		`|(CI|NO_COLOR|FORCE_COLOR|PYTHONDONTWRITEBYTECODE|PYTHONUNBUFFERED|RUST_BACKTRACE|GOCACHE|TMPDIR)=.*)$`)
	// valued flags take the next word.
	valued = strings.Fields("-run -skip -count -timeout -tags -parallel -o -k -m -p -t -g --grep --tb --ignore --deselect --maxfail --test --package --reporter --features --test-name-pattern")
	// stricter flags can find faults that a run without them does not.
	stricter = lazy(`^--?(race|tags|features|all-features|all-targets|workspace|release|ignored|strict)\b`)
)

func (w *walker) recognise(words []string) (Check, bool) {
	name, args := path.Base(words[0]), words[1:]
	if python().MatchString(name) {
		if name = "python"; slices.Contains(args, "-c") {
			return Check{}, false
		}
		if i := slices.Index(args, "-m"); i >= 0 && i+1 < len(args) && !slices.ContainsFunc(args[:i], isOperand) {
			name, args = args[i+1], args[i+2:]
		}
	}
	if len(args) > 0 {
		if test, ok := runners[name+" "+args[0]]; ok {
			return w.check(name+" "+args[0], test, args[1:]), true
		}
	}
	if test, ok := runners[name]; ok {
		return w.check(name, test, args), true
	}
	first := slices.IndexFunc(args, isOperand)
	switch {
	case slices.Contains(taskRunners, name):
		return w.task(name, args)
	case slices.Contains(interpreters, name):
		inline := slices.ContainsFunc(args[:max(first, 0)], func(flag string) bool {
			return slices.Contains([]string{"-e", "-p", "-r", "-pi", "-i", "--eval"}, flag)
		})
		if first < 0 || inline || !testFile().MatchString(args[first]) {
			return Check{}, false
		}
		if name == "bash" || name == "sh" {
			name = "script"
		}
		return w.check(name, true, args[first:]), true
	case strings.Contains(words[0], "/") && !path.IsAbs(words[0]) && testFile().MatchString(words[0]):
		return w.check("script", true, words), true
	}
	return Check{}, false
}

func isOperand(word string) bool { return !strings.HasPrefix(word, "-") }

func (w *walker) task(runner string, args []string) (Check, bool) {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "run" || arg == "run-script" || arg == "clean" && len(args) > 1 })
	isTask := func(arg string) bool { return isOperand(arg) && !strings.Contains(arg, "=") }
	dir := w.dir
	defer func() { w.dir = dir }()
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == "-C" || arg == "--prefix" }); i >= 0 && i+1 < len(args) {
		w.dir, args = w.relative(args[i+1]), slices.Delete(args, i, i+2)
	}
	switch i := slices.IndexFunc(args, isTask); {
	case i < 0:
		return w.check(runner, false, args), runner == "make"
	case testName().MatchString(args[i]), buildName().MatchString(args[i]):
		task := args[i]
		return w.check(runner+" "+task, testName().MatchString(task), slices.Delete(args, i, i+1)), true
	}
	return Check{}, false
}

func (w *walker) check(runner string, test bool, args []string) Check {
	c := Check{Runner: runner, Test: test}
	flags := slices.Clone(w.env)
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case runner == "unittest" && arg == "-s": // its folder follows
		case slices.Contains(valued, arg) && i+1 < len(args):
			flags, i = append(flags, arg+"="+args[i+1]), i+1
		case !isOperand(arg) || strings.Contains(arg, "="):
			flags = append(flags, arg)
		case arg == "discover" && runner == "unittest", arg == "run" && runner == "vitest":
		default:
			c.Targets = append(c.Targets, w.target(runner, arg))
		}
	}
	if len(c.Targets) == 0 {
		c.Targets = []string{w.target(runner, ".")}
	}
	c.Flags = slices.DeleteFunc(flags, func(flag string) bool { return quiet().MatchString(flag) || strings.HasPrefix(flag, "-o=") && !test })
	return c
}

// target gives all runners' ways of naming tests the form of a path.
func (w *walker) target(runner, arg string) string {
	if strings.HasPrefix(runner, "go ") { // a package does not have those below it
		return w.relative(arg)
	}
	if runner == "unittest" && arg != "." && !strings.Contains(arg, "/") && !strings.HasSuffix(arg, ".py") {
		arg = strings.ReplaceAll(arg, ".", "/")
	}
	return path.Join(w.relative(strings.ReplaceAll(strings.Replace(arg, ".py", "", 1), "::", "/")), "...")
}

// Covers reports whether a pass of c shows that other would pass too.
func (c Check) Covers(other Check) bool {
	if c.Runner != other.Runner && !slices.Contains(includes[c.Runner], other.Runner) {
		return false
	}
	for _, flag := range c.Flags {
		if !slices.Contains(other.Flags, flag) && !stricter().MatchString(flag) && !supplies(flag) {
			return false // it may have left the failing test out
		}
	}
	for _, flag := range other.Flags {
		if stricter().MatchString(flag) && !slices.Contains(c.Flags, flag) {
			return false
		}
	}
	for _, target := range other.Targets {
		if !slices.ContainsFunc(c.Targets, func(ours string) bool { return contains(ours, target) }) {
			return false
		}
	}
	return true
}

// supplies reports whether a flag only tells a runner where the code is.
func supplies(flag string) bool {
	return strings.HasPrefix(flag, "PYTHONPATH=") || strings.HasPrefix(flag, "NODE_PATH=")
}

func contains(outer, inner string) bool {
	if outer == "..." {
		return !path.IsAbs(inner) && !strings.HasPrefix(inner, "../")
	}
	dir, deep := strings.CutSuffix(outer, "/...")
	return outer == inner || deep && strings.HasPrefix(inner+"/", dir+"/")
}
