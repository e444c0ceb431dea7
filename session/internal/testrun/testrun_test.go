package testrun

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const root = "/project"

// A recording is a run of a real toolchain, with its stack traces thinned out.
// In testdata each has its command, status, expected result and output.
type recording struct {
	command, want, output string
	status                int
}

func recordings(tb testing.TB) []recording {
	tb.Helper()
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		tb.Fatal("no recordings")
	}
	var all []recording
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		for _, text := range strings.Split(strings.ReplaceAll(string(data), "␛", "\x1b"), "#### ")[1:] {
			parts := strings.SplitN(text, "\n", 4)
			status, err := strconv.Atoi(strings.TrimPrefix(parts[1], "status "))
			if err != nil {
				tb.Fatal(err)
			}
			all = append(all, recording{command: parts[0], status: status, want: parts[2], output: parts[3]})
		}
	}
	return all
}

func outcomes(command string, status int, output string) string {
	var all []string
	for _, step := range Judge(root, ".", command, status, output).Steps {
		all = append(all, string(step.Outcome))
	}
	return strings.Join(all, " ")
}

func TestRecordedRuns(t *testing.T) {
	for _, r := range recordings(t) {
		for _, output := range []string{r.output, strings.ReplaceAll(r.output, "\n", "\r\n")} {
			steps := Judge(root, ".", r.command, r.status, output).Steps
			if len(steps) != 1 {
				t.Fatalf("%q has the steps %+v", r.command, steps)
			}
			var failures []string
			for _, f := range steps[0].Failures {
				failures = append(failures, f.File+":"+f.Name)
			}
			got := strings.TrimSpace(string(steps[0].Outcome) + " " + strings.Join(failures, " | "))
			if got != r.want {
				t.Errorf("%q: got %q, want %q", r.command, got, r.want)
			}
		}
	}
}

func TestRecordedRunsBehindAPipe(t *testing.T) {
	// These print no summary, or go on after it.
	cannotTell := []string{"pytest -qq test_ok.py", "npm test"}
	for _, r := range recordings(t) {
		want, _, _ := strings.Cut(r.want, " ")
		if slices.Contains(cannotTell, r.command) {
			want = "masked"
		}
		for _, form := range []string{"%s 2>&1 | tail -200", "%s 2>&1 | head -n 200", "%s; echo \"exit $?\"", "%s >log 2>&1; cat log", "%s | tee log"} {
			command := fmt.Sprintf(form, r.command)
			if got := outcomes(command, 0, r.output); got != want {
				t.Errorf("%q: got %s, want %s", command, got, want)
			}
		}
	}
}

func TestNoCutMakesAFailurePass(t *testing.T) {
	for _, r := range recordings(t) {
		if r.status == 0 {
			continue
		}
		lines := slices.Collect(strings.Lines(r.output))
		for n := 1; n <= len(lines); n++ {
			for filter, kept := range map[string][]string{
				fmt.Sprint("head -", n): lines[:n],
				fmt.Sprint("tail -", n): lines[len(lines)-n:],
				"grep something":        lines[n-1 : n],
			} {
				command := r.command + " 2>&1 | " + filter
				got := outcomes(command, 0, strings.Join(kept, ""))
				if got == "passed" || got == "no_tests" && r.want != "no_tests" {
					t.Errorf("%q is %s with %q", command, got, kept)
				}
			}
		}
	}
}

func TestOutcomes(t *testing.T) {
	const (
		goOK   = "ok  \tm/a\t0.01s\n"
		goFail = "--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tm/a\t0.01s\nFAIL\n"
		pyOK   = "3 passed in 0.10s\n"
		pyFail = "1 failed, 2 passed in 0.10s\n"
		npm    = "\n> p@1.0.0 test\n"
		jestOK = "Test Suites: 1 passed, 1 total\nTests:       1 passed, 1 total\nTime:        0.5 s\n"
	)
	for _, c := range []struct {
		command string
		status  int
		output  string
		want    string
	}{
		{"timeout -s KILL 60 env -u X pytest", 1, pyFail, "failed"},
		{"go test ./...", -1, goOK, "failed"},
		{"go test ./... | tail", -1, goOK, "masked"},
		{"timeout 5 go test ./... | tail", 0, goOK, "masked"},
		{"timeout 5 pytest | tail", 0, pyOK, "passed"},
		{"go test ./... > log & sleep 1; cat log", 0, goOK, "masked"},
		{"go test ./... | grep ok", 0, goOK, "masked"},
		{"go test ./... | grep FAIL", 1, "", "masked"},
		{"go test ./... | head -1", 0, goOK, "masked"},
		{"go test ./... | tail -1", 0, "?   \tm/z\t[no test files]\n", "masked"},
		{"go test ./... | tail -1", 0, goOK, "passed"},
		{"python -m unittest -v 2>&1 | tail -3", 0, "Ran 1 test in 0.000s\n\nOK\n", "passed"},
		{"pytest -s | tail", 0, "Traceback (most recent call last):\n" + pyOK, "passed"},

		// Others' words prove nothing.
		{"echo '3 passed in 0.10s'", 0, pyOK, ""},
		{"pytest >/dev/null; echo '3 passed in 0.10s'", 0, pyOK, "masked"},
		{"pytest | tail -2; echo '3 passed in 0.10s'", 0, "Killed\n" + pyOK, "masked"},
		{"pytest | tail -2; cat old.log", 0, "Killed\n" + pyOK, "masked"},
		{"pytest >log; echo '3 passed in 0.10s' >log; cat log", 0, pyOK, "masked"},
		{"pytest | tail old.log", 0, pyOK, "masked"},
		{"pytest | sed s/failed/passed/", 0, pyOK, "masked"},
		{"pytest() { cat old.log; }; pytest", 0, pyOK, ""},
		{"pytest | tail; echo ---; git status --short | head", 0, pyOK + "---\n M a.py\n", "passed"},

		// Several steps.
		{"go build ./... && go vet ./... && go test ./... | tail", 0, goFail, "passed passed failed"},
		{"go vet ./... && go test ./...", 1, goFail, "masked failed"},
		{"go build ./... 2>&1 | head", 0, "", "passed"},
		{"go test ./a | tail; go test ./... | tail", 0, goOK + goOK, "passed passed"},
		{"go test ./a || go test ./...", 0, goOK + goOK, "masked masked"},
		{"pytest a | tail -2; pytest b | tail -2", 0, pyFail + pyOK, "failed passed"},
		{"pytest a | tail -2; pytest b | tail -2", 0, "Killed\n" + pyOK, "masked masked"},
		{"git stash; go test; git stash pop; go test", 0, goFail + goOK, "failed passed"},
		{"pytest | tail -2; go test | tail", 0, pyOK + goFail, "passed failed"},
		{"pytest && test -f x", 1, pyOK, "passed"},
		{"patch <fix && pytest", 1, "1 out of 1 hunk FAILED\n", "masked"},

		// Tasks and scripts.
		{"make test", 0, pyFail, "failed"},
		{"make test", 0, "all good\n", "passed"},
		{"make test | tail", 0, pyOK, "passed"},
		{"just test | tail", 0, pyOK, "passed"},
		{"npm test 2>&1 | tail", 0, npm + "> jest --ci\n\n" + jestOK, "passed"},
		{"npm test 2>&1 | tail -20", 0, npm + "> npm run test:unit\n\n> test:unit\n> NODE_ENV=test jest\n" + jestOK, "passed"},
		{"yarn test 2>&1 | tail", 0, "yarn run v1.22.22\n$ jest\n" + jestOK + "Done in 1.2s.\n", "passed"},
		{"npm test 2>&1 | tail", 0, npm + "> jest\n" + jestOK + "  1:1  error  Unexpected var\n", "masked"},
		{"python test_a.py", 0, "", "no_tests"},

		// The tests passed, and something after them may have failed in silence.
		{"(jest && exit 3) | tail", 0, jestOK, "masked"},
		{"{ pytest; test -f out; } 2>&1 | tail", 0, pyOK, "masked"},
		{"bash -c 'pytest && git diff --quiet' | tail", 0, pyOK, "masked"},
		{"(cd a && go vet && go test; echo done) | tail", 0, goOK + "done\n", "masked passed"},
		{"npm test 2>&1 | tail -3", 0, jestOK, "masked"},
		{"npm test --silent 2>&1 | tail", 0, jestOK, "masked"},
		{"npm test 2>&1 | tail -5", 0, "> test:unit\n> jest\n" + jestOK, "masked"},
		{"npm test | tail", 0, npm + "> jest & exit 3\n" + jestOK, "masked"},
		{"npm test | tail", 0, npm + "> ./test.sh\n\n> test:unit\n> jest\n" + jestOK, "masked"},
		{"npm test | tail", 0, npm + "> npm run -s test:unit\n" + jestOK, "masked"},
		{"./test.sh | tail", 0, npm + "> jest\n" + jestOK, "masked"},
		{"python run_tests.py; echo $?", 0, pyOK + "3\n", "masked"},
		{"python run_tests.py | tail", 0, pyOK, "masked"},
		{"pytest -ra | tail -3", 0, "=== short test summary info ===\nSKIPPED [1] test_a.py:3: later\n" + pyOK, "masked"},

		// Only the command's own names can be gone.
		{"pytest", 127, "bash: line 1: pytest: command not found\n", "no_tests"},
		{"python3 -m pytest", 1, "/usr/bin/python3: No module named pytest\n", "no_tests"},
		{"cd gone && pytest", 1, "bash: line 1: cd: gone: No such file or directory\n", "no_tests"},
		{"./test.sh", 127, "./test.sh: line 2: helper: command not found\n", "failed"},
		{"python test_a.py", 1, "ModuleNotFoundError: No module named 'calc'\n", "failed"},
		{"pytest test_a.py gone.py", 4, "ERROR: file or directory not found: gone.py\n", "masked"},
	} {
		if got := outcomes(c.command, c.status, c.output); got != c.want {
			t.Errorf("%q with %q: got %q, want %q", c.command, c.output, got, c.want)
		}
	}
}

func TestWhatIsACheck(t *testing.T) {
	for want, commands := range map[string][]string{
		"test": {
			"go -C a test", "cargo +nightly test", "uv run pytest", "node --import tsx --test", "yarn jest", "npm t", "npm run test:unit",
			"make -j 4 clean check", "mvn clean verify", "./gradlew :app:test", "./run_tests.sh", "bash -x test.sh", "build/tests/unit",
			"python manage.py test", "node test/index.js", "node_modules/.bin/mocha", "cd .. && pytest",
		},
		"build": {"make", "go vet ./...", "go test -c", "cargo test --no-run", "mvn package -DskipTests", "npm run check", "npx tsc", "make build-tests"},
		"neither": {
			"echo go test", "test -f x", "/usr/bin/test -f x", "cat test_a.py", "npm install", "npm install test", "make fmt", "python3 -c 'import test'",
			"python3 latest.py", "go run .", "pytest --collect-only", "pytest --version", "make -n test", "go test -update", "npx jest -u",
			"python /tmp/test_repro.py", "cd /tmp/copy && go test ./...", "python tests/gen_data.py", "bash -n test.sh", "ssh host pytest",
		},
	} {
		for _, command := range commands {
			got := "neither"
			for _, check := range Checks(root, command) {
				got = map[bool]string{true: "test", false: "build"}[check.Test]
			}
			if got != want {
				t.Errorf("%q: got %s, want %s", command, got, want)
			}
		}
	}
}

func TestCovers(t *testing.T) {
	for want, pairs := range map[bool][][2]string{
		true: {
			{"go test -v -count=1 ./...", "go test ./..."}, {"go test ./...", "go test ./sub -run TestA"}, {"go test ./...", "go build ./..."},
			{"cd /project && go test -race ./a/...", "go test ./a/b"}, {"pytest -q", "python3 -m pytest -xvs tests/test_a.py::test_x"},
			{"pytest test_a.py", "python -m unittest test_a.T.test_x"}, {"python3 -W ignore -B -m unittest -b", "python3 -m unittest test_scratch"},
			{"npm run test", "npm test -- a.test.js"}, {"make -C sub test", "cd sub; make test"}, {"./test.sh", "bash test.sh"},
			{"python -m unittest discover", "python3 test_a.py"}, {"PYTHONPATH=src pytest -p no:cacheprovider", "pytest -k x"},
			{"cargo test --workspace --offline", "cargo test --test parse name -- --nocapture"}, {"python -m unittest discover -s tests", "python -m unittest tests.test_a"},
		},
		false: {
			{"go test", "go test ./..."}, {"go test ./a", "go test ./..."}, {"go test -run A ./...", "go test ./..."}, {"go test ./...", "go test -race ./..."},
			{"go build ./...", "go test ./..."}, {"pytest -k 'not slow'", "pytest"}, {"pytest test_b.py", "pytest test_a.py"}, {"go test -c", "go test"},
			{"SKIP=1 make test", "make test"}, {"make -i test", "make test"}, {"npm test", "pytest"}, {"cd a && go test ./...", "go test ./..."},
			{"npm test", "cd web && npm test"}, {"make test", "make test lint"}, {"pytest", "pytest --runslow"}, {"pytest", "pytest repro.py"},
			{"go test", "go test -count=50"}, {"go test -short", "go test"}, {"./test.sh quick", "./test.sh"},
		},
	} {
		for _, pair := range pairs {
			passed, failed := Checks(root, pair[0])[0], Checks(root, pair[1])[0]
			if passed.Covers(failed) != want {
				t.Errorf("%q covers %q: got %t\n%+v\n%+v", pair[0], pair[1], !want, passed, failed)
			}
		}
	}
}

func TestCheckKeepsItsLoggedForm(t *testing.T) {
	got, err := json.Marshal(Checks(root, "pytest -k x tests/test_a.py")[0])
	if want := `{"runner":"pytest","test":true,"targets":["tests/test_a/..."],"flags":["-k=x"]}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWorkBesideAStep(t *testing.T) {
	for command, want := range map[string]bool{
		"go test 2>&1 | tee log":                       false,
		"go test > log; tail log; git diff > /tmp/d":   false,
		"source .venv/bin/activate && make && pytest":  false,
		"echo x > f && go test":                        true,
		"go test && sed -i s/a/b/ f":                   true,
		"git stash -q && pytest | tail; git stash pop": true,
		"make fmt test":                                true,
		"go test | xargs rm":                           true,
	} {
		run := Judge(root, ".", command, 0, "")
		if run.Works != want || run.Steps[0].Shared != want {
			t.Errorf("%q: got %+v", command, run)
		}
	}
}

func TestByproductsBesideWork(t *testing.T) {
	const command = "sed -i s/a/b/ *.go; cd api; go test -coverprofile c.prof; pytest --cov-report=html:out --junitxml=j.xml; cp a coverage.json"
	run := Judge(root, ".", command, 0, "")
	for path, want := range map[string]bool{
		"api/c.prof": true, "api/out/": true, "api/out/a.html": true, "api/j.xml": true, "coverage/": true, "web/coverage/sorter.js": true,
		"api/.coverage.host.1": true, "obj/a.gcda": true,
		"a.go": false, "c.prof": false, "api/outer.go": false, "api/coverage.json": false, "coverage/cover.go": false, "mycoverage.xml": false,
	} {
		if run.IsByproduct(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
	if Judge(root, ".", "./gen.sh", 0, "").IsByproduct("coverage.xml") {
		t.Error("a command with no test has a byproduct")
	}
}

func TestAStepInAFolder(t *testing.T) {
	const output = "FAILED test_a.py::test_x - assert 0\n1 failed in 0.01s\n"
	for _, dir := range []string{"it's", root + "/it's"} {
		step := Judge(root, dir, "git stash; cd b && pytest -q 2>&1 | tail -3", 0, output).Steps[0]
		if step.Rerun != `cd './it'\''s' && cd b && pytest -q` || !slices.Equal(step.Failures, []Failure{{"it's/b/test_a.py", "test_x"}}) {
			t.Errorf("got %+v", step)
		}
	}
}

func TestPublished(t *testing.T) {
	for command, want := range map[string]bool{
		"git commit -m x && env -u X git push": true, "git push; true": false, "git push -n": false, "touch publishes.key": false,
	} {
		if Judge(root, ".", command, 0, "").Published != want || Judge(root, ".", command, 1, "").Published {
			t.Errorf("%q: want %t, and only for status 0", command, want)
		}
	}
}

func FuzzJudge(f *testing.F) {
	for _, r := range recordings(f) {
		f.Add(r.command+" | tail -5", r.status, r.output)
	}
	f.Fuzz(func(t *testing.T, command string, status int, output string) {
		for _, step := range Judge(root, ".", command, status, output).Steps {
			if !step.Check.Covers(step.Check) || len(step.Failures) > maxFailures {
				t.Errorf("got %+v", step)
			}
		}
		if got := outcomes("pytest", 1, output); got == "passed" {
			t.Error("a failing status passed")
		}
	})
}
