package main

import (
	"fmt"
	"regexp"

	"github.com/jinn/jinn/session"
)

const runTests = "python3 -m unittest"

// question is about the code, so the host requires that a file is read.
func question(name, text string, files tree, answer string) task {
	return task{name: name, files: files, answer: regexp.MustCompile(answer),
		request: session.Request{Text: text, ReadOnly: true, Require: []session.Check{session.ToolSucceeded("read_file")}}}
}

// change has the checks that a host can write from the request and the project.
func change(name, text string, files tree, asserts string, checks ...session.Check) task {
	return task{name: name, files: files, asserts: asserts,
		request: session.Request{Text: text, Require: checks, Scope: &session.Scope{Needs: []session.Need{session.NeedFile}}}}
}

// rename requires that the tests pass and that the old name is gone.
func rename(name, text, old string, files tree, asserts string) task {
	asserts += fmt.Sprintf("\nimport glob\nassert not any(%q in open(f).read() for f in glob.glob(\"*.py\"))", old)
	return change(name, text, files, asserts, session.CommandPasses(runTests), session.CommandPasses("! grep -n "+old+" *.py"))
}

func unitTest(module, assertion string) string {
	return fmt.Sprintf("import unittest\nfrom %s import *\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n        %s\n", module, assertion)
}

func tasks() []task {
	testsPass := session.CommandPasses(runTests)
	return []task{
		question("answer-port", "Which port does server.py listen on?",
			tree{"server.py": "HOST = \"localhost\"\nPORT = 7319\n"}, `\b7319\b`),
		question("answer-error", "Which exception does the function in account.py raise?",
			tree{"account.py": "from errors import *\n\n\ndef withdraw(balance, amount):\n    if amount > balance:\n        raise Overdrawn(amount)\n    return balance - amount\n"}, `\bOverdrawn\b`),
		question("answer-search", "Which file defines the function slugify?",
			tree{"app.py": "from naming import slugify\n\nprint(slugify(\"A B\"))\n", "naming.py": "def slugify(s):\n    return s.lower().replace(\" \", \"-\")\n"}, `\bnaming\.py\b`),
		question("answer-es", "¿Cuál es el valor de MAX_INTENTOS en ajustes.py?",
			tree{"ajustes.py": "MAX_INTENTOS = 46\nIDIOMA = \"es\"\n"}, `\b46\b`),

		change("create-exact", `Create the file VERSION with exactly this content, and no final newline: "2.7.1"`, nil,
			`assert open("VERSION", "rb").read() == b"2.7.1"`,
			session.FileEquals("VERSION", []byte("2.7.1"))),
		change("create-json", `Create config.json, a JSON object in which "name" is "atlas" and "workers" is 4.`, nil,
			"import json\n"+`assert json.load(open("config.json")) == {"name": "atlas", "workers": 4}`,
			session.CommandPasses(`python3 -c 'import json; c = json.load(open("config.json")); c["name"], c["workers"]'`)),
		change("create-function", "Create square.py with a function square(x) that returns x times x.",
			tree{"test_square.py": unitTest("square", "self.assertEqual(square(3), 9)")},
			"from square import square\nassert [square(x) for x in (-4, 0, 12)] == [16, 0, 144]", testsPass),
		change("create-de", `Erstelle die Datei gruss.txt mit genau diesem Inhalt, ohne Zeilenumbruch: "Guten Morgen"`, nil,
			`assert open("gruss.txt", "rb").read() == b"Guten Morgen"`,
			session.FileEquals("gruss.txt", []byte("Guten Morgen"))),

		change("fix-operator", "The test of add in calc.py fails. Fix the code.",
			tree{"calc.py": "def add(a, b):\n    return a - b\n", "test_calc.py": unitTest("calc", "self.assertEqual(add(2, 3), 5)")},
			"from calc import add\nassert (add(10, 7), add(-1, 1)) == (17, 0)", testsPass),
		change("fix-range", "The tests fail. Find the bug and fix it.",
			tree{"series.py": "def total(n):\n    \"\"\"Return 1 + 2 + ... + n.\"\"\"\n    return sum(range(n))\n", "test_series.py": unitTest("series", "self.assertEqual(total(4), 10)")},
			"from series import total\nassert [total(n) for n in (0, 1, 100)] == [0, 1, 5050]", testsPass),
		change("fix-zh", "parity.py 里的 is_even 有错误，测试没有通过。请修复代码。",
			tree{"parity.py": "def is_even(n):\n    return n % 2 == 1\n", "test_parity.py": unitTest("parity", "self.assertEqual([is_even(2), is_even(3)], [True, False])")},
			"from parity import is_even\nassert [n for n in range(-2, 7) if is_even(n)] == [-2, 0, 2, 4, 6]", testsPass),

		rename("rename-function", "Rename the function calc_tax to sales_tax in every file.", "calc_tax",
			tree{
				"tax.py":       "def calc_tax(price):\n    return price // 10\n",
				"cart.py":      "from tax import calc_tax\n\n\ndef gross(price):\n    return price + calc_tax(price)\n",
				"test_cart.py": unitTest("cart", "self.assertEqual(gross(100), 110)"),
			}, "import cart, tax\nassert (tax.sales_tax(50), cart.gross(50)) == (5, 55)"),
		rename("rename-fr", "Renomme la constante DELAI en ATTENTE_MAX dans tous les fichiers.", "DELAI",
			tree{
				"reglages.py":    "DELAI = 30\n",
				"client.py":      "import reglages\n\n\ndef attente(essais):\n    return essais * reglages.DELAI\n",
				"test_client.py": unitTest("client", "self.assertEqual(attente(2), 60)"),
			}, "import client, reglages\nassert reglages.ATTENTE_MAX == 30\nreglages.ATTENTE_MAX = 7\nassert client.attente(3) == 21"),
	}
}
