package verify

import (
	"slices"
	"testing"
)

func parse(command string) Script { return Parse(command, "/work", ".") }

func TestWhatAnExitStatusProves(t *testing.T) {
	for want, commands := range map[Verdict][]string{
		Passed: {
			"go test ./...", "cd sub && go test ./... 2>&1", "go test ./... && echo ok", "set -o pipefail; pytest | tail", "set -euo pipefail\nnpm test | cat\necho done",
			"timeout 60 env A=b python3 -B -m unittest", "bash -c 'cargo test'", "bash -o pipefail -c 'make test | cat'", "(cd x; make check)", "make test || exit 1; echo ok",
			"time ./run_tests.sh > log", "uv run pytest", "npx jest", "node test.js", "sed -i s/a/b/ f && go build ./...", "npm run test:unit", "make",
		},
		Masked: {
			"go test | tail", "pytest || true", "pytest; echo $?", "! pytest", "pytest &", "true || pytest", "exit 0; pytest", "pytest() { :; }; pytest",
			"set -e; pytest && echo ok; echo end", "set -e; set +e; pytest; echo", "if pytest; then echo; fi", "for i in 1; do pytest; done; true",
			"set -o pipefail; bash -c 'pytest | cat'", "(set -e; pytest; echo) || true", "trap 'exit 0' EXIT; pytest", "pytest || exit 0",
		},
	} {
		for _, command := range commands {
			if got := parse(command).Judge(0, ""); !slices.Equal(got, []Verdict{want}) {
				t.Errorf("%q: got %v, want %v", command, got, want)
			}
		}
	}
	for _, command := range []string{"echo go test", "test -f x", "cat test_a.py", "npm install", "make fmt", "python3 -c 'import test'", "python3 latest.py", "go run .", "sed -i s/a/b/ test.sh"} {
		if steps := parse(command).Steps; len(steps) > 0 {
			t.Errorf("%q is taken for %+v", command, steps)
		}
	}
}

func TestWhatOutputShows(t *testing.T) {
	for _, c := range []struct {
		command string
		status  int
		output  string
		want    Verdict
	}{
		{"go test ./...", 0, "?   \tm\t[no test files]\nok  \tm/a\t0.01s\n", Passed},
		{"go test ./...", 0, "?   \tm\t[no test files]\n", NoTests},
		{"go test -run X", 0, "ok  \tm\t0.002s [no tests to run]\n", NoTests},
		{"go test | tail", 0, "--- FAIL: TestA\nFAIL\n", Failed},
		{"go test | grep FAIL", 1, "", Masked},
		{"go test ./...", 124, "", Failed},
		{"make test", 0, "Ran 0 tests in 0.000s\n\nOK\n", NoTests},
		{"python -m unittest", 0, "Ran 2 tests in 0.000s\n\nOK (skipped=2)\n", NoTests},
		{"python -m unittest", 0, "Ran 3 tests in 0.000s\n\nOK (skipped=2)\n", Passed},
		{"pytest", 0, "2 skipped in 0.01s", NoTests},
		{"pytest", 0, "1 passed, 2 skipped in 0.01s", Passed},
		{"pytest x.py", 4, "ERROR: file or directory not found: x.py", NoTests},
		{"pytest", 127, "bash: pytest: command not found", NoTests},
		{"npm test", 0, "# tests 0\r\n# pass 0\r\n", NoTests},
		{"cargo test", 0, "test result: ok. 2 passed; 0 failed\ntest result: ok. 0 passed; 0 failed", Passed},
	} {
		if got := parse(c.command).Judge(c.status, c.output)[0]; got != c.want {
			t.Errorf("%q, %q: got %v, want %v", c.command, c.output, got, c.want)
		}
	}
}

func TestWhichPassCoversWhichFailure(t *testing.T) {
	for want, pairs := range map[bool][][2]string{
		true: {
			{"go test -v -count=1 ./...", "go test ./..."}, {"go test ./...", "cd sub && go test -run TestA"}, {"go test ./...", "go build ./..."},
			{"cd /work && go test -race ./a/...", "go test ./a/b"}, {"pytest -q", "python3 -m pytest tests/test_a.py::test_x"}, {"pytest test_a.py", "python -m unittest test_a.T.test_x"},
			{"npm run test", "npm test -- a.test.js"}, {"make -C sub test", "cd sub; make test"}, {"./test.sh", "bash test.sh"}, {"python -m unittest discover", "python3 test_a.py"},
		},
		false: {
			{"go test", "go test ./..."}, {"go test ./a", "go test ./..."}, {"go test -run A ./...", "go test ./..."}, {"go test ./...", "go test -race ./..."},
			{"go build ./...", "go test ./..."}, {"pytest -k 'not slow'", "pytest"}, {"pytest --collect-only", "pytest"}, {"pytest test_b.py", "pytest test_a.py"},
			{"SKIP=1 make test", "make test"}, {"make -n test", "make test"}, {"make -i test", "make test"}, {"cd /tmp && pytest", "pytest"}, {"npm test", "pytest"}, {"cd a && go test ./...", "go test ./..."},
		},
	} {
		for _, pair := range pairs {
			if pass, fail := parse(pair[0]).Steps[0], parse(pair[1]).Steps[0]; pass.Covers(fail.Check) != want {
				t.Errorf("%q covers %q: got %t\n%+v\n%+v", pair[0], pair[1], !want, pass, fail)
			}
		}
	}
}

func TestWorkAroundAChecks(t *testing.T) {
	for command, want := range map[string][2]bool{
		"go test 2>&1 | tee log":      {false, false},
		"echo x > f && go test > log": {true, false},
		"go test && sed -i s/a/b/ f":  {true, true},
	} {
		if s := parse(command); [2]bool{s.Works, s.Steps[0].Followed} != want {
			t.Errorf("%q: got %+v", command, s)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("set -e; cd '' && A=b timeout '' 5 bash -c 'make -C x test | tail' || exit 1")
	f.Fuzz(func(t *testing.T, command string) {
		s := parse(command)
		for i, verdict := range s.Judge(1, "") {
			if step := s.Steps[i]; verdict == Passed || !step.Covers(step.Check) {
				t.Fatalf("%+v has the verdict %v, or does not cover itself", step, verdict)
			}
		}
	})
}
