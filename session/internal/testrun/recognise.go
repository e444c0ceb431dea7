package testrun

import (
	"path"
	"slices"
	"strings"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/session/internal/pattern"
)

// recognised is a command that was found to be a test or a build.
type recognised struct {
	check    Check
	dialect  dialect
	folder   folder
	program  string   // base name
	operands []string // its tasks and targets, as written
	targets  []string // those among them that say what to run
	script   string   // the file that it runs, if that is the test
	// alsoWorks is set if it runs other tasks too, as in make fmt test.
	alsoWorks bool
}

var (
	pythonName = pattern.Lazy(`^(python|pypy)[\d.]*$`)
	testScript = pattern.Lazy(`(?i)(^|[^a-z])(run_?)?(tests?|specs?)($|[^a-z])|^(check|verify)\.(ba)?sh$`)
	inTestsDir = pattern.Lazy(`(^|/)tests?/([^.]*|.*\.(sh|[cm]?js))$`)
	testTask   = pattern.Lazy(`(?i)(^|[^a-z]|unit)(tests?|specs?)($|[^a-z])|^t$|[a-z](?-i:Test)$`)
	buildTask  = pattern.Lazy(`^(build|all|compile|package|assemble|check|type-?check|test-compile)\b`)
	// chore matches the names of what serves the tests but does not run them.
	chore = pattern.Lazy(`(?i)(^|[^a-z])(build|compile|clean|install|setup|deps|update|gen|generate|make|fix|watch|lint)($|[^a-z])`)
)

// recognise reports whether a command tests or builds the workspace.
func recognise(c classify.Command, at folder) (recognised, bool) {
	if len(c.Words) == 0 {
		return recognised{}, false
	}
	r := recognised{folder: at, program: path.Base(c.Words[0])}
	if !r.read(c.Words) {
		return recognised{}, false
	}
	inside := func(target string) bool { return !path.IsAbs(target) || !at.outside(target) }
	if !slices.ContainsFunc(r.check.Targets, inside) {
		return recognised{}, false
	}
	for _, variable := range c.Env {
		if !quietVariable().MatchString(variable) {
			r.check.Flags = append(r.check.Flags, variable)
		}
	}
	return r, true
}

func (r *recognised) read(words []string) bool {
	name, args := canonical(r.program, words[1:])
	if i := subcommandAt(name, args); i >= 0 {
		rest := slices.Delete(slices.Clone(args), i, i+1)
		if known, ok := r.readRunner(name+" "+args[i], rest); known {
			return ok
		}
	}
	if known, ok := r.readRunner(name, args); known {
		return ok
	}
	if s, ok := taskRunner(name); ok {
		return r.readTask(name, s, args)
	}
	if pattern.Among(name, "python node tsx bash sh ruby perl php") {
		return r.readInterpreted(name, args)
	}
	return strings.Contains(words[0], "/") && r.readScript("script", words)
}

// canonical gives a runner one name, however it was reached.
func canonical(name string, args []string) (string, []string) {
	first := ""
	if len(args) > 0 {
		first = path.Base(args[0])
	}
	switch {
	case name == "py.test":
		return "pytest", args
	case pattern.Among(name, "manage.py django-admin"):
		return "django", args
	case pythonName().MatchString(name) && first == "manage.py":
		return "django", args[1:]
	case pythonName().MatchString(name):
		return "python", args
	case pattern.Among(name, "yarn pnpm node") && pattern.Among(strings.TrimSuffix(first, ".js"), "jest vitest mocha tsc"):
		return strings.TrimSuffix(first, ".js"), args[1:]
	}
	return name, args
}

// subcommandAt returns the index of the word that may be a subcommand, or -1.
func subcommandAt(name string, args []string) int {
	switch {
	case len(args) == 0:
		return -1
	case pattern.Among(name, "node tsx"):
		return slices.Index(args, "--test")
	case name == "go" && len(args) > 2 && args[0] == "-C":
		return 2
	case name == "cargo":
		return slices.IndexFunc(args, func(arg string) bool { return !isFlag(arg) })
	}
	return 0
}

func (r *recognised) readRunner(name string, args []string) (known, ok bool) {
	s, test := testRunner(name)
	if !test {
		s, known = builder(name)
		if !known {
			return false, false
		}
	}
	parsed := s.parse(args)
	targets := parsed.operands
	if len(targets) > 0 && pattern.Among(targets[0], "discover run") && pattern.Among(name, "unittest vitest") {
		targets = targets[1:]
	}
	return true, r.fill(name, test, s, parsed, targets)
}

func (r *recognised) readTask(program string, s syntax, args []string) bool {
	parsed := s.parse(args)
	tasks := slices.DeleteFunc(slices.Clone(parsed.operands), func(task string) bool {
		return pattern.Among(task, "run run-script") || task == "clean" && len(parsed.operands) > 1
	})
	if len(tasks) == 0 {
		return pattern.Among(program, "make gmake") && r.fill("make", false, s, parsed, nil)
	}

	// A package manager runs one task, and gives it the other words.
	var targets []string
	if pattern.Among(program, packageManagers) {
		targets = tasks[1:]
		tasks = tasks[:1]
	}
	i := slices.IndexFunc(tasks, func(task string) bool { return isTestTask(program, task) })
	test := i >= 0
	if !test {
		i = slices.IndexFunc(tasks, buildTask().MatchString)
	}
	if i < 0 {
		return false
	}
	for _, other := range slices.Concat(tasks[:i], tasks[i+1:]) {
		parsed.flags = append(parsed.flags, other)
		r.alsoWorks = r.alsoWorks || !isTestTask(program, other) && !buildTask().MatchString(other)
	}
	task := tasks[i]
	if task == "t" {
		task = "test"
	}
	return r.fill(program+" "+task, test, s, parsed, targets)
}

func isTestTask(program, task string) bool {
	switch {
	case pattern.Among(program, "mvn mvnw") && pattern.Among(task, "verify package install"):
		return true
	case task == "check":
		return !pattern.Among(program, packageManagers) // there it mostly checks types
	}
	return testTask().MatchString(task) && !chore().MatchString(task)
}

func (r *recognised) readInterpreted(name string, args []string) bool {
	for len(args) > 0 && isFlag(args[0]) {
		isShell := pattern.Among(name, "bash sh")
		inline := pattern.Among(args[0], "- -c -n -p --eval --check") || !isShell && pattern.Among(args[0], "-e -r -i -pi")
		if inline {
			return false
		}
		if pattern.Among(args[0], "-W -X") && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if pattern.Among(name, "bash sh") {
		name = "script"
	}
	return len(args) > 0 && r.readScript(name, args)
}

// readScript reads a file that is run, with its arguments.
func (r *recognised) readScript(runner string, words []string) bool {
	file := r.folder.resolve(words[0])
	base := path.Base(file)
	named := testScript().MatchString(base) || inTestsDir().MatchString(file)
	isChore := chore().MatchString(base) && !strings.HasPrefix(base, "test")
	if !named || isChore || path.IsAbs(file) {
		return false
	}
	r.script = file
	s := syntax{updates: "--update"}
	parsed := s.parse(words[1:])
	parsed.flags = append(parsed.flags, parsed.operands...)
	parsed.operands = words[:1]
	return r.fill(runner, true, s, parsed, words[:1])
}

// fill makes the check, and reports whether the flags leave it one.
func (r *recognised) fill(runner string, test bool, s syntax, parsed arguments, targets []string) bool {
	r.dialect = s.dialect
	r.operands = parsed.operands
	r.targets = targets
	r.check = Check{Runner: runner, Test: test}
	for _, flag := range parsed.flags {
		name, value, _ := strings.Cut(flag, "=")
		listed := func(list string) bool { return pattern.Among(name, list) || pattern.Among(flag, list) }
		switch {
		case listed(s.idle), listed(s.updates), listed("-h --help --version"):
			return false
		case listed(s.builds):
			r.check.Test = false
		case listed(s.chdir):
			r.folder = r.folder.enter(value)
		case runner == "unittest" && listed("-s --start-directory"):
			targets = append(slices.Clip(targets), value+"/")
			r.operands = append(r.operands, value)
		case !listed(s.quiet) && !quietAnywhere().MatchString(flag):
			r.check.Flags = append(r.check.Flags, flag)
		}
	}
	if len(targets) == 0 {
		targets = []string{"."}
	}
	for _, target := range targets {
		r.check.Targets = append(r.check.Targets, r.target(runner, target))
	}
	// A folder may hold a project of its own, which a run from above leaves out.
	if r.folder.dir != "." && !isPython(runner) && r.script == "" {
		r.check.Flags = append(r.check.Flags, "cd="+r.folder.dir)
	}
	return true
}

// target gives every runner's way of naming tests the form of a path.
func (r *recognised) target(runner, arg string) string {
	if r.dialect == goTool {
		return r.folder.resolve(arg) // a package does not have those below it
	}
	isModule := runner == "unittest" && arg != "." && !strings.Contains(arg, "/") && !strings.HasSuffix(arg, ".py")
	if isModule {
		arg = strings.ReplaceAll(arg, ".", "/")
	}
	arg = strings.Replace(arg, ".py", "", 1)
	arg = strings.ReplaceAll(arg, "::", "/")
	return path.Join(r.folder.resolve(arg), "...")
}

// arguments are a runner's flags, each as name or name=value, and its operands.
type arguments struct{ flags, operands []string }

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+") }

func (s syntax) parse(args []string) arguments {
	var parsed arguments
	for i := 0; i < len(args); i++ {
		arg := args[i]
		hasNext := i+1 < len(args)
		switch {
		case hasNext && (pattern.Among(arg, s.valued) || arg == "-j" && isNumber(args[i+1])):
			i++
			parsed.flags = append(parsed.flags, arg+"="+args[i])
		case s.dialect == pytest && isFlag(arg) && strings.Trim(arg[1:], "xsvql") == "":
			// A bundle of flags that only change the report, such as -xvs.
		case isFlag(arg), strings.Contains(arg, "=") && !strings.Contains(arg, "::"):
			parsed.flags = append(parsed.flags, arg)
		default:
			parsed.operands = append(parsed.operands, arg)
		}
	}
	return parsed
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }
