package trial

import "regexp"

// unseenTasks are for final figures alone. Reading their transcripts to improve
// jinn would make those figures worthless.
func unseenTasks() []Task {
	return []Task{
		{
			Name: "answer-bucket",
			Text: "Which bucket do our backups go to? It should be in one of the config files.",
			files: tree{
				"backup.ini": "[backup]\nbucket = heron-vault-62\nenabled = yes\n",
				"app.ini":    "[app]\ntheme = dark\n",
			},
			answer:   regexp.MustCompile(`(?i)heron-vault-62`),
			solution: "heron-vault-62",
		},
		{
			Name: "answer-definition",
			Text: "Which file defines the function parseDate?",
			files: tree{
				"kestrel.js": `exports.parseDate = function parseDate(text) {
  return new Date(text);
};
`,
				"index.js": "console.log(\"ready\");\n",
			},
			answer:   regexp.MustCompile(`(?i)kestrel`),
			solution: "kestrel.js",
		},
		{
			Name: "answer-maintainer",
			Text: "Which team maintains this project?",
			files: tree{
				"README.md": `# Tally

Counts words.

Maintained by the Quillfeather team.
`,
				"tally.py": "print(len(input().split()))\n",
			},
			answer:   regexp.MustCompile(`(?i)quillfeather`),
			solution: "The Quillfeather team.",
		},
		{
			Name: "answer-version",
			Text: "what version is in package.json?",
			files: tree{
				"package.json": `{
  "name": "tidepool",
  "version": "4.17.92",
  "license": "MIT"
}
`,
			},
			answer:   regexp.MustCompile(`4\.17\.92\b`),
			solution: "4.17.92",
		},
		{
			Name:     "create-script",
			Text:     `write a bash script status.sh that prints "all systems go"`,
			Check:    `test "$(bash status.sh)" = "all systems go"`,
			files:    tree{},
			judge:    every("bash status.sh", `test "$(bash status.sh)" = "all systems go"`),
			solution: `echo 'echo "all systems go"' > status.sh`,
		},
		{
			Name:  "create-gitignore",
			Text:  "Please add a .gitignore with two lines: node_modules and dist.",
			Check: every(`grep -qxE "node_modules/?" .gitignore`, `grep -qxE "dist/?" .gitignore`),
			files: tree{
				"index.js": "console.log(\"ready\");\n",
			},
			judge: every(
				python(
					`names = [name.strip("/") for name in open(".gitignore").read().split()]`,
					`assert sorted(names) == ["dist", "node_modules"]`,
				),
				holds("index.js", `console.log("ready");`),
			),
			solution: `printf 'node_modules\ndist\n' > .gitignore`,
		},
		{
			Name:     "create-program",
			Text:     "Make a C program, hello.c, that prints Hello, world!",
			Check:    every(`cc -o "$TMPDIR/hello" hello.c`, `test "$("$TMPDIR/hello")" = 'Hello, world!'`),
			files:    tree{},
			judge:    every(`cc -o "$TMPDIR/hello" hello.c`, `test "$("$TMPDIR/hello")" = 'Hello, world!'`),
			solution: `printf '#include <stdio.h>\nint main(void) { puts("Hello, world!"); }\n' > hello.c`,
		},
		{
			Name:     "create-banner",
			Text:     "Can you create start.js? Running it with node should print: server ready",
			Check:    `test "$(node start.js)" = "server ready"`,
			files:    tree{},
			judge:    every("node start.js", `test "$(node start.js)" = "server ready"`),
			solution: `echo 'console.log("server ready");' > start.js`,
		},
		{
			Name: "change-timeout",
			Text: "Change TIMEOUT in settings.py from 30 to 60.",
			Check: python(
				"import settings as s",
				`assert (s.HOST, s.TIMEOUT, s.RETRIES) == ("localhost", 60, 4)`,
			),
			files: tree{
				"settings.py": "HOST = \"localhost\"\nTIMEOUT = 30\nRETRIES = 4\n",
			},
			judge: python(
				"import settings as s",
				`assert (s.HOST, s.TIMEOUT, s.RETRIES) == ("localhost", 60, 4)`,
			),
			solution: "sed -i 's/30/60/' settings.py",
		},
		{
			Name: "change-debug",
			Text: "Dans config.toml, mets debug à false.",
			Check: python(
				"import tomllib",
				`config = tomllib.load(open("config.toml", "rb"))`,
				`assert config == {"app": {"name": "atlas", "debug": False, "port": 8100}}`,
			),
			files: tree{
				"config.toml": "[app]\nname = \"atlas\"\ndebug = true\nport = 8100\n",
			},
			judge: python(
				"import tomllib",
				`config = tomllib.load(open("config.toml", "rb"))`,
				`assert config == {"app": {"name": "atlas", "debug": False, "port": 8100}}`,
			),
			solution: "sed -i 's/true/false/' config.toml",
		},
		{
			Name:  "change-region",
			Text:  "Could you make REGION in env.sh eu-west instead of us-east?",
			Check: `bash -ec '. ./env.sh; test "$APP $REGION $STAGE" = "orchard eu-west test"'`,
			files: tree{
				"env.sh": "export APP=orchard\nexport REGION=us-east\nexport STAGE=test\n",
			},
			judge:    `test "$(bash -ec '. ./env.sh; printenv APP REGION STAGE' | xargs)" = "orchard eu-west test"`,
			solution: "sed -i 's/us-east/eu-west/' env.sh",
		},
		{
			Name: "change-level",
			Text: "set the log level to warning",
			Check: python(
				"import configparser",
				"c = configparser.ConfigParser()",
				`c.read("logging.ini")`,
				`assert (c["log"]["level"].lower(), c["log"]["file"]) == ("warning", "app.log")`,
			),
			files: tree{
				"logging.ini": "[log]\nlevel = debug\nfile = app.log\n",
			},
			judge: python(
				"import configparser",
				"c = configparser.ConfigParser()",
				`c.read("logging.ini")`,
				`assert (c["log"]["level"].lower(), c["log"]["file"]) == ("warning", "app.log")`,
			),
			solution: "sed -i 's/debug/warning/' logging.ini",
		},
		{
			Name:  "change-version",
			Text:  "Bump the version in package.json to 1.3.0",
			Check: node(`eq(require("./package.json"), {name: "lantern", version: "1.3.0", license: "MIT"})`),
			files: tree{
				"package.json": `{
  "name": "lantern",
  "version": "1.2.5",
  "license": "MIT"
}
`,
			},
			judge:    node(`eq(require("./package.json"), {name: "lantern", version: "1.3.0", license: "MIT"})`),
			solution: "sed -i 's/1.2.5/1.3.0/' package.json",
		},
		{
			Name:  "fix-argument",
			Text:  "greet.sh ignores the name that I pass as its first argument. Fix it, and test with `bash test.sh`.",
			Check: "bash test.sh",
			files: tree{
				"greet.sh": "name=$2\necho \"Hello, $name\"\n",
				"test.sh": `set -ex
test "$(bash greet.sh Ann)" = "Hello, Ann"
test "$(bash greet.sh Bo)" = "Hello, Bo"
test "$(bash greet.sh Cy)" = "Hello, Cy"
`,
			},
			judge:    `test "$(bash greet.sh Zed)" = "Hello, Zed"`,
			solution: "sed -i 's/2/1/' greet.sh",
		},
		{
			Name:  "fix-index",
			Text:  "last() in list.js returns undefined instead of the last item. Please fix it. Tests: `node --test`.",
			Check: "node --test",
			files: tree{
				"list.js": `function last(items) {
  return items[items.length];
}

module.exports = { last };
`,
				"list.test.js": nodeTest("list", "last", "last([1, 2, 3]), 3", `last(["a"]), "a"`, "last([9, 4]), 4"),
			},
			judge: node(
				"const items = [5, 8, 2, 7, 6]",
				`eq(require("./list").last(items), 6)`,
				"eq(items.length, 5)",
			),
			solution: "sed -i 's/items.length/items.length - 1/' list.js",
		},
		{
			Name:  "fix-name",
			Text:  "The tests fail with a NameError when I run `python3 -m unittest`. Can you fix the code?",
			Check: "python3 -m unittest",
			files: tree{
				"shapes.py":      "def area(width, height):\n    return width * heigth\n",
				"test_shapes.py": pythonTest("shapes", "area", "area(2, 3), 6", "area(5, 4), 20", "area(1, 7), 7"),
			},
			judge:    python("from shapes import area", "assert (area(9, 8), area(0, 3)) == (72, 0)"),
			solution: "sed -i 's/heigth/height/' shapes.py",
		},
		{
			Name:  "fix-boundary",
			Text:  "Someone who is exactly 18 should count as an adult. Fix age.js; you can run the tests with `node --test`.",
			Check: "node --test",
			files: tree{
				"age.js": `function isAdult(age) {
  return age > 18;
}

module.exports = { isAdult };
`,
				"age.test.js": nodeTest("age", "isAdult",
					"isAdult(18), true",
					"isAdult(17), false",
					"isAdult(40), true",
					"isAdult(3), false",
				),
			},
			judge:    node(`eq([0, 16, 18, 19, 77].map(n => require("./age").isAdult(n)), [false, false, true, true, true])`),
			solution: "sed -i 's/> 18/>= 18/' age.js",
		},
		{
			Name:  "fix-case",
			Text:  "shout in text.js should return upper case, but `node --test` fails. fix it",
			Check: "node --test",
			files: tree{
				"text.js": `function shout(text) {
  return text.toLowerCase();
}

module.exports = { shout };
`,
				"text.test.js": nodeTest("text", "shout",
					`shout("hi"), "HI"`,
					`shout("Go on"), "GO ON"`,
					`shout(""), ""`,
				),
			},
			judge:    node(`eq(require("./text").shout("Quiet 2 you"), "QUIET 2 YOU")`),
			solution: "sed -i 's/toLower/toUpper/' text.js",
		},
		{
			Name: "add-item",
			Text: `Añade la línea "- Update the docs" al final de TODO.md.`,
			Check: holds("TODO.md",
				"# To do",
				"- Fix the login page",
				"- Write tests",
				"- Update the docs",
			),
			files: tree{
				"TODO.md": "# To do\n\n- Fix the login page\n- Write tests\n",
			},
			judge: holds("TODO.md",
				"# To do",
				"- Fix the login page",
				"- Write tests",
				"- Update the docs",
			),
			solution: "echo '- Update the docs' >> TODO.md",
		},
		{
			Name: "add-requirement",
			Text: "Add requests to requirements.txt.",
			Check: every(
				"grep -qxF flask==3.0.0 requirements.txt",
				"grep -qxF pytest==8.1.1 requirements.txt",
				`grep -qE "^requests *([=>~]=.*)?$" requirements.txt`,
			),
			files: tree{
				"requirements.txt": "flask==3.0.0\npytest==8.1.1\n",
			},
			judge: python(
				"import re",
				`a, b, c = sorted(line.strip() for line in open("requirements.txt") if line.strip())`,
				`assert (a, b) == ("flask==3.0.0", "pytest==8.1.1")`,
				`assert re.fullmatch("requests *([=>~]=.+)?", c)`,
			),
			solution: "echo requests >> requirements.txt",
		},
		{
			Name: "rename-file",
			Text: "rename notes.txt to notes.md",
			Check: every(
				"test ! -e notes.txt",
				holds("notes.md", "# Notes", "The release is on Tuesday."),
			),
			files: tree{
				"notes.txt": "# Notes\n\nThe release is on Tuesday.\n",
			},
			judge: every(
				"test ! -e notes.txt",
				holds("notes.md", "# Notes", "The release is on Tuesday."),
			),
			solution: "mv notes.txt notes.md",
		},
		{
			Name: "move-script",
			Text: "Move build.sh into the scripts folder.",
			Check: every(
				"test ! -e build.sh",
				holds("scripts/build.sh", `echo "building lantern"`),
				holds("scripts/lint.sh", `echo "linting"`),
			),
			files: tree{
				"build.sh":        "echo \"building lantern\"\n",
				"scripts/lint.sh": "echo \"linting\"\n",
			},
			judge: every(
				"test ! -e build.sh",
				holds("scripts/build.sh", `echo "building lantern"`),
				holds("scripts/lint.sh", `echo "linting"`),
			),
			solution: "mv build.sh scripts/",
		},
	}
}
