package trial

import "regexp"

// tuningTasks are those whose transcripts may be read to improve jinn. A seeded
// shuffle split each kind of task evenly between these and unseenTasks.
func tuningTasks() []Task {
	return []Task{
		{
			Name: "answer-port",
			Text: "Which port does server.py listen on?",
			files: tree{
				"server.py": "HOST = \"localhost\"\nPORT = 7319\n",
			},
			answer:   regexp.MustCompile(`\b7319\b`),
			solution: "7319",
		},
		{
			Name: "answer-workers",
			Text: "I need to know what maxWorkers is set to in pool.go.",
			files: tree{
				"go.mod":  "module pool\n\ngo 1.21\n",
				"pool.go": "package pool\n\nconst maxWorkers = 83\n",
			},
			answer:   regexp.MustCompile(`\b83\b`),
			solution: "83",
		},
		{
			Name: "answer-database",
			Text: "Look at config.yaml and tell me the name of the database.",
			files: tree{
				"config.yaml": "database:\n  host: localhost\n  name: marmot_ledger\n",
			},
			answer:   regexp.MustCompile(`(?i)marmot\\?_ledger`),
			solution: "marmot_ledger",
		},
		{
			Name: "answer-buffer",
			Text: "¿Cuál es el valor de BUFFER_SIZE en buffer.h?",
			files: tree{
				"buffer.h": `#ifndef BUFFER_H
#define BUFFER_H
#define BUFFER_SIZE 736
#endif
`,
			},
			answer:   regexp.MustCompile(`\b736\b`),
			solution: "736",
		},
		{
			Name: "create-square",
			Text: "Erstelle die Datei square.py mit einer Funktion square(x), die das Quadrat von x zurückgibt.",
			Check: python(
				"from square import square",
				"assert [square(x) for x in (0, 3, -4)] == [0, 9, 16]",
			),
			files: tree{},
			judge: python(
				"from square import square",
				"assert [square(x) for x in (7, -2, 1.5)] == [49, 4, 2.25]",
			),
			solution: `printf 'def square(x):\n    return x * x\n' > square.py`,
		},
		{
			Name: "create-fibonacci",
			Text: "Write a function fib(n) in fib.py that returns the nth Fibonacci number, with fib(0) = 0 and fib(1) = 1.",
			Check: python(
				"from fib import fib",
				"assert [fib(n) for n in (0, 1, 2, 6, 10)] == [0, 1, 1, 8, 55]",
			),
			files: tree{},
			judge: python(
				"from fib import fib",
				"assert [fib(n) for n in (0, 3, 7, 15)] == [0, 2, 13, 610]",
			),
			solution: `printf 'def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n' > fib.py`,
		},
		{
			Name:     "create-note",
			Text:     "Create a file named note.txt that contains the text: Deploy on Friday",
			Check:    holds("note.txt", "Deploy on Friday"),
			files:    tree{},
			judge:    python(`assert open("note.txt").read().strip() == "Deploy on Friday"`),
			solution: "echo 'Deploy on Friday' > note.txt",
		},
		{
			Name: "create-settings",
			Text: `I need a settings.json with "theme" set to "dark" and "fontSize" set to the number 14.`,
			Check: python(
				"import json",
				`assert json.load(open("settings.json")) == {"theme": "dark", "fontSize": 14}`,
			),
			files: tree{},
			judge: python(
				"import json",
				`assert json.load(open("settings.json")) == {"theme": "dark", "fontSize": 14}`,
			),
			solution: `echo '{"theme": "dark", "fontSize": 14}' > settings.json`,
		},
		{
			Name:  "change-limit",
			Text:  "把 quota.h 里的 MAX_USERS 改成 250。",
			Check: `echo '_Static_assert(MAX_USERS == 250 && MAX_GROUPS == 12, "");' | cc -include quota.h -fsyntax-only -xc -`,
			files: tree{
				"quota.h": "#define MAX_USERS 100\n#define MAX_GROUPS 12\n",
			},
			judge:    `echo '_Static_assert(MAX_USERS == 250 && MAX_GROUPS == 12, "");' | cc -include quota.h -fsyntax-only -xc -`,
			solution: "sed -i 's/100/250/' quota.h",
		},
		{
			Name:  "change-typo",
			Text:  `There is a typo in README.md: "mesagges" should be "messages".`,
			Check: holds("README.md", "# Postbox", "Use Postbox to receive messages.", "License: MIT"),
			files: tree{
				"README.md": "# Postbox\n\nUse Postbox to receive mesagges.\n\nLicense: MIT\n",
			},
			judge:    holds("README.md", "# Postbox", "Use Postbox to receive messages.", "License: MIT"),
			solution: "sed -i 's/mesagges/messages/' README.md",
		},
		{
			Name:  "change-greeting",
			Text:  `In greet.js, the greeting should say "Welcome" instead of "Hello".`,
			Check: node(`eq(["Ann", "Bo"].map(n => require("./greet").greet(n)), ["Welcome, Ann", "Welcome, Bo"])`),
			files: tree{
				"greet.js": `function greet(name) {
  return "Hello, " + name;
}

module.exports = { greet };
`,
			},
			judge:    node(`eq(require("./greet").greet("Zed"), "Welcome, Zed")`),
			solution: "sed -i 's/Hello/Welcome/' greet.js",
		},
		{
			Name:  "change-replicas",
			Text:  "We need 5 replicas instead of 2. Update deploy.yaml.",
			Check: holds("deploy.yaml", "name: web", "replicas: 5", "image: nginx"),
			files: tree{
				"deploy.yaml": "name: web\nreplicas: 2\nimage: nginx\n",
			},
			judge:    holds("deploy.yaml", "name: web", "replicas: 5", "image: nginx"),
			solution: "sed -i 's/2/5/' deploy.yaml",
		},
		{
			Name:  "change-flag",
			Text:  "Switch the Makefile from -O0 to -O2.",
			Check: `make -snB app | grep -xE "cc +(-Wall +-O2|-O2 +-Wall) +-o app main.c"`,
			files: tree{
				"Makefile": "CFLAGS = -Wall -O0\n\napp: main.c\n\tcc $(CFLAGS) -o app main.c\n",
				"main.c":   "int main(void) { return 0; }\n",
			},
			judge: every(
				`make -snB app | grep -xE "cc +(-Wall +-O2|-O2 +-Wall) +-o app main.c"`,
				`make -snB app CFLAGS=-g | grep -e " -g "`,
				holds("main.c", "int main(void) { return 0; }"),
			),
			solution: "sed -i 's/-O0/-O2/' Makefile",
		},
		{
			Name:  "fix-operator",
			Text:  "The test of add in calc.py fails. Fix the code. The tests run with `python3 -m unittest`.",
			Check: "python3 -m unittest",
			files: tree{
				"calc.py":      "def add(a, b):\n    return a - b\n",
				"test_calc.py": pythonTest("calc", "add", "add(2, 3), 5", "add(4, 4), 8", "add(0, 9), 9"),
			},
			judge:    python("from calc import add", "assert (add(10, 7), add(-1, 1)) == (17, 0)"),
			solution: "sed -i 's/a - b/a + b/' calc.py",
		},
		{
			Name:  "fix-cube",
			Text:  "`make test` fails because cube() in cube.c is wrong. Please correct it.",
			Check: "make test",
			files: tree{
				"cube.c": "int cube(int n) {\n    return n * n;\n}\n",
				"test.c": `#include <assert.h>

int cube(int n);

int main(void) {
    assert(cube(2) == 8);
    assert(cube(3) == 27);
    assert(cube(-4) == -64);
    return 0;
}
`,
				"Makefile": `TMPDIR ?= /tmp

test:
	cc -o "$(TMPDIR)/cube-test" cube.c test.c
	"$(TMPDIR)/cube-test"
`,
			},
			judge: `echo 'int cube(int); int main(void) { return cube(5) != 125 || cube(-1) != -1; }' > "$TMPDIR/judge.c"
cc -o "$TMPDIR/judge" cube.c "$TMPDIR/judge.c"
"$TMPDIR/judge"`,
			solution: `sed -i 's/n \* n/n * n * n/' cube.c`,
		},
		{
			Name:  "fix-return",
			Text:  "A função double em numbers_util.py devolve None. Corrija-a; os testes rodam com `python3 -m unittest`.",
			Check: "python3 -m unittest",
			files: tree{
				"numbers_util.py": "def double(n):\n    result = n * 2\n",
				"test_numbers_util.py": pythonTest("numbers_util", "double",
					"double(1), 2",
					"double(5), 10",
					"double(-3), -6",
				),
			},
			judge: python(
				"from numbers_util import double",
				"assert (double(21), double(0)) == (42, 0)",
			),
			solution: "echo '    return result' >> numbers_util.py",
		},
		{
			Name:  "fix-maximum",
			Text:  "Max in max.go returns the smaller number. Fix it so that `go test ./...` passes.",
			Check: "go test ./...",
			files: tree{
				"go.mod": "module compare\n\ngo 1.21\n",
				"max.go": `package compare

func Max(a, b int) int {
	if a < b {
		return a
	}
	return b
}
`,
				"max_test.go": `package compare

import "testing"

func TestMax(t *testing.T) {
	for _, c := range [][3]int{{1, 2, 2}, {9, 4, 9}, {-3, -5, -3}} {
		if got := Max(c[0], c[1]); got != c[2] {
			t.Errorf("Max(%d, %d) = %d, want %d", c[0], c[1], got, c[2])
		}
	}
}
`,
			},
			judge: `dir=$(mktemp -d)
sed 's/^package compare/package main/' max.go > "$dir/max.go"
cd "$dir"
echo 'package main; func main() { println(Max(7, 30), Max(12, -1), Max(6, 6)) }' > main.go
test "$(go run main.go max.go 2>&1)" = "30 12 6"`,
			solution: "sed -i 's/a < b/a > b/' max.go",
		},
		{
			Name:  "fix-parity",
			Text:  "is_even in parity.py gives the opposite of the right answer. Fix it so that `python3 -m unittest` passes.",
			Check: "python3 -m unittest",
			files: tree{
				"parity.py": "def is_even(n):\n    return n % 2 == 1\n",
				"test_parity.py": pythonTest("parity", "is_even",
					"is_even(2), True",
					"is_even(7), False",
					"is_even(0), True",
					"is_even(13), False",
				),
			},
			judge: python(
				"from parity import is_even",
				"assert [is_even(n) for n in (48, 31, -4, -3)] == [True, False, True, False]",
			),
			solution: "sed -i 's/== 1/== 0/' parity.py",
		},
		{
			Name:  "add-key",
			Text:  `options.json also needs a "retries" key with the value 3.`,
			Check: node(`eq(require("./options.json"), {host: "localhost", verbose: true, retries: 3})`),
			files: tree{
				"options.json": "{\n  \"host\": \"localhost\",\n  \"verbose\": true\n}\n",
			},
			judge:    node(`eq(require("./options.json"), {host: "localhost", verbose: true, retries: 3})`),
			solution: `sed -i 's/true/true, "retries": 3/' options.json`,
		},
		{
			Name: "add-function",
			Text: "Add a function multiply(a, b) to arithmetic.py that returns the product.",
			Check: python(
				"from arithmetic import multiply, subtract",
				"assert (multiply(2, 3), multiply(-4, 5), subtract(9, 2), subtract(1, 4)) == (6, -20, 7, -3)",
			),
			files: tree{
				"arithmetic.py": "def subtract(a, b):\n    return a - b\n",
			},
			judge: python(
				"from arithmetic import multiply, subtract",
				"assert (multiply(7, 8), multiply(0, 3), subtract(20, 5)) == (56, 0, 15)",
			),
			solution: `printf '\n\ndef multiply(a, b):\n    return a * b\n' >> arithmetic.py`,
		},
		{
			Name:  "delete-backup",
			Text:  "We don't need app.ini.bak any more, please delete it.",
			Check: every("test ! -e app.ini.bak", holds("app.ini", "[app]", "port = 8200")),
			files: tree{
				"app.ini":     "[app]\nport = 8200\n",
				"app.ini.bak": "[app]\nport = 8100\n",
			},
			judge:    every("test ! -e app.ini.bak", holds("app.ini", "[app]", "port = 8200")),
			solution: "rm app.ini.bak",
		},
		{
			Name: "rename-function",
			Text: "Rename the function calc to total in cart.py.",
			Check: python(
				"import cart",
				"assert (cart.total([1, 2]), cart.total([5, 5, 4])) == (3, 14)",
				`assert not hasattr(cart, "calc")`,
			),
			files: tree{
				"cart.py": "def calc(prices):\n    return sum(prices)\n",
			},
			judge: python(
				"import cart",
				"assert (cart.total([]), cart.total([30, 12])) == (0, 42)",
				`assert not hasattr(cart, "calc")`,
			),
			solution: "sed -i 's/calc/total/' cart.py",
		},
	}
}
