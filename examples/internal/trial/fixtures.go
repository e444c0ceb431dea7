package trial

import (
	"fmt"
	"strings"
)

// pythonTest returns a unittest file that imports a function and asserts that
// each call gives its result. A case is written "call, result".
func pythonTest(module, function string, cases ...string) string {
	file := fmt.Sprintf("import unittest\nfrom %s import %s\n\n\n", module, function)
	file += fmt.Sprintf("class Test(unittest.TestCase):\n    def test_%s(self):\n", function)
	for _, c := range cases {
		file += "        self.assertEqual(" + c + ")\n"
	}
	return file
}

// nodeTest is pythonTest for `node --test`.
func nodeTest(module, function string, cases ...string) string {
	file := "const test = require(\"node:test\");\nconst assert = require(\"node:assert\");\n"
	file += fmt.Sprintf("const { %s } = require(\"./%s\");\n\ntest(%q, () => {\n", function, module, function)
	for _, c := range cases {
		file += "  assert.deepStrictEqual(" + c + ");\n"
	}
	return file + "});\n"
}

// python returns a command that runs the statements in order.
func python(statements ...string) string {
	return "python3 -c " + quote(strings.Join(statements, "; "))
}

// node is python for JavaScript. The function eq asserts deep equality.
func node(statements ...string) string {
	return "node -e " + quote(`const eq = require("assert").deepStrictEqual; `+strings.Join(statements, "; "))
}

// holds returns a command that passes if the file has these lines and no
// others. Blank lines, the amount of spacing and a final newline do not count.
func holds(path string, lines ...string) string {
	command := `printf '%s\n'`
	for _, line := range lines {
		command += " " + quote(line)
	}
	return command + " | diff -bB - " + path
}

// every returns a command that passes if each of the commands does. Unlike a bare
// && list, it also stops a judge, which runs with errexit.
func every(commands ...string) string {
	return "(" + strings.Join(commands, " && ") + ")"
}

// quote makes text one word of a shell command.
func quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
