package trial

import "regexp"

// tuningTasks are those whose transcripts may be read to improve jinn.
func tuningTasks() []Task {
	return []Task{
		{
			Name:     "answer-port",
			Text:     "Which port does server.py listen on?",
			files:    tree{"server.py": "HOST = \"localhost\"\nPORT = 7319\n"},
			answer:   regexp.MustCompile(`\b7319\b`),
			solution: "7319",
		},
		{
			Name:  "fix-operator",
			Text:  "The test of add in calc.py fails. Fix the code. The tests run with `python3 -m unittest`.",
			Check: "python3 -m unittest",
			files: tree{
				"calc.py":      "def add(a, b):\n    return a - b\n",
				"test_calc.py": "import unittest\nfrom calc import add\n\n\nclass Test(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n",
			},
			judge:    `python3 -c 'from calc import add; assert (add(10, 7), add(-1, 1)) == (17, 0)'`,
			solution: `sed -i 's/a - b/a + b/' calc.py`,
		},
	}
}
