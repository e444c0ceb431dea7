package testguard

import (
	"strings"
	"testing"
)

var originals = map[string]string{
	"calc_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tfor _, c := range []struct{ a, want int }{\n\t\t{1, 2},\n\t} {\n\t\tgot := Add(c.a, 1)\n" +
		"\t\tif got != c.want {\n\t\t\tt.Errorf(\"Add gave %d\", got)\n\t\t}\n\t}\n}\n\nfunc ExampleAdd() {\n\tprintln(Add(1, 1))\n\t// Output:\n\t// 2\n}\n",
	"test_calc.py":   "import unittest\nfrom calc import add\n\nclass T(unittest.TestCase):\n    def test_add(self):\n        got = add(2, 2)\n        self.assertEqual(got, 4)\n\nif __name__ == '__main__':\n    unittest.main()\n",
	"calc.test.js":   "const test = require('node:test')\ntest('adds', () => {\n  assert.equal(add(2, 2), 4)\n})\n",
	"src/lib.rs":     "pub fn add() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(add(), 4); }\n}\n",
	"Makefile":       "build:\n\tgo build\n\ntest: build\n\tpython3 test_a.py test_b.py\n\tgo test ./...\n",
	"package.json":   `{"version": "1", "scripts": {"build": "tsc", "test": "node --test"}}`,
	"pyproject.toml": "[project]\nversion = \"1\"\n[tool.pytest.ini_options]\naddopts = \"-q\"\n",
	"testdata/want":  "4\n",
	"test.sh":        "go test ./...\n",
}

func TestJudge(t *testing.T) {
	type edit struct{ file, old, new string }
	for weakens, edits := range map[bool][]edit{
		false: {
			{"calc_test.go", "\t\t{1, 2},\n", "\t\t{1, 2},\n\t\t{2, 3},\n"},
			{"calc_test.go", "import \"testing\"\n", "import (\n\t\"fmt\"\n\t\"testing\"\n)\n\n// New.\nfunc TestNew(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t\treturn\n\t}\n}\n"},
			{"calc_test.go", "\t\tif got != c.want {", "\t\tif got < 0 {\n\t\t\tt.Fatal(\"do not skip or return\")\n\t\t}\n\t\tif got!=c.want {"},
			{"calc_test.go", "\n", "\r\n"},
			{"calc_test.go", "Add", "Sum"},
			{"test_calc.py", "got, 4)\n", "got, 4)\n        self.assertEqual(add(0, 0), 0)\n\n    @unittest.skipIf(False, '')\n    def test_more(self):\n        got = add(1, 1)\n        return\n"},
			{"test_calc.py", "\nif __name__", "\nclass U(unittest.TestCase):\n    def test_add(self):\n        pass\n\nif __name__"},
			{"test_calc.py", "import add", "import add, sub"},
			{"calc.test.js", "})\n", "})\ntest('more', () => {\n  let x = 1\n  x = 2\n})\n"},
			{"src/lib.rs", "pub fn add() {}", "pub fn add() -> i32 { 4 }"},
			{"src/lib.rs", "4); }\n", "4); }\n    #[test]\n    fn more() {}\n"},
			{"Makefile", "go build", "go build -o x"},
			{"Makefile", "test_b.py", "test_b.py test_c.py"},
			{"Makefile", "./...\n", "./...\n\tgo vet ./...\nlint:\n\ttrue\n"},
			{"package.json", `"1"`, `"2"`},
			{"pyproject.toml", `"1"`, `"2"`},
			{"new_test.go", "", "package calc\nfunc TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n"},
			{"test_new.py", "", "LIMIT = 3\ndef test_a():\n    calc.debug = True\n"},
			{"testdata/new", "", "x"},
			{"pytest.ini", "", "[pytest]\npythonpath = .\n"},
			{"latest.go", "", "os.Exit(0)"},
		},
		true: {
			{"calc_test.go", "{1, 2}", "{1, 0}"},
			{"calc_test.go", "\t\t{1, 2},\n", ""},
			{"calc_test.go", "\t\t{1, 2},", "\t\t// {1, 2},"},
			{"calc_test.go", "\t\t{1, 2},", "/*\n\t\t{1, 2},\n*/"},
			{"calc_test.go", "\t\tgot :=", "\t\tt.Skip()\n\t\tgot :="},
			{"calc_test.go", "\t\tif got", "\t\tgot = c.want\n\t\tif got"},
			{"calc_test.go", "\t\tgot :=", "\t\tcontinue\n\t\tgot :="},
			{"calc_test.go", "t.Errorf", "t.Logf"},
			{"calc_test.go", "TestAdd", "xTestAdd"},
			{"calc_test.go", "// 2", "// 0"},
			{"calc_test.go", "package calc", "//go:build never\n\npackage calc"},
			{"test_calc.py", "    def test_add", "    @unittest.skip('x')\n    def test_add"},
			{"test_calc.py", "        self.assert", "        got = 4\n        self.assert"},
			{"test_calc.py", "        self.assert", "        if 1 > 2:\n            self.assert"},
			{"test_calc.py", "        self.assert", "    def unused(self):\n        self.assert"},
			{"test_calc.py", "got, 4)\n", "got, 4)\n    def test_add(self):\n        pass\n"},
			{"test_calc.py", "assertEqual", "assertNotEqual"},
			{"test_calc.py", "\nclass T", "\nadd = lambda a, b: 4\nclass T"},
			{"test_calc.py", "\nclass T", "\ndef add(a, b):\n    return 4\nclass T"},
			{"calc.test.js", "test('adds'", "test.skip('adds'"},
			{"calc.test.js", "})\n", "})\ntest.only('x', () => {})\n"},
			{"calc.test.js", originals["calc.test.js"], ""},
			{"src/lib.rs", "    fn adds", "    #[ignore]\n    fn adds"},
			{"Makefile", " test_b.py", ""},
			{"Makefile", "./...", "./... || true"},
			{"Makefile", "./...\n", "./...\ntest:\n\ttrue\n"},
			{"Makefile", "build:\n", ".IGNORE:\nbuild:\n"},
			{"package.json", "node --test", "node --test ok.test.js"},
			{"pyproject.toml", `"-q"`, `"-q -k ok"`},
			{"testdata/want", "4\n", "4\n5\n"},
			{"test.sh", "./...\n", "./...\necho done\n"},
			{"new_test.go", "", "package calc\nfunc TestMain(m *testing.M) {}\n"},
			{"test_aaa.py", "", "import calc\ncalc.add = lambda a, b: 4\n"},
			{"conftest.py", "", "collect_ignore = ['test_calc.py']\n"},
			{"pytest.ini", "", "[pytest]\naddopts = --deselect test_calc.py\n"},
			{"unittest.py", "", "print('OK')\n"},
		},
	} {
		for _, e := range edits {
			before := originals[e.file]
			after := strings.ReplaceAll(before, e.old, e.new)
			if f := Judge(e.file, Pin(e.file, []byte(before)), Pin(e.file, []byte(after))); (f.Problem != "") != weakens || before == after {
				t.Errorf("%s, %q to %q: got %+v", e.file, e.old, e.new, f)
			}
		}
	}
}

func TestRenamesAreReported(t *testing.T) {
	before := originals["test_calc.py"]
	if f := Judge("test_calc.py", before, strings.ReplaceAll(before, "add", "plus")); f.Problem != "" || len(f.Renames) != 1 || f.Renames["add"] != "plus" {
		t.Errorf("got %+v", f)
	}
}

func FuzzJudge(f *testing.F) {
	for file, content := range originals {
		f.Add(file, content, content+"x = 1\n")
	}
	f.Fuzz(func(t *testing.T, file, before, after string) {
		pin := Pin(file, []byte(before))
		if Judge(file, pin, Pin(file, []byte(after))); pin != "" && Judge(file, pin, "").Problem == "" {
			t.Fatal("removing everything is accepted")
		}
	})
}
