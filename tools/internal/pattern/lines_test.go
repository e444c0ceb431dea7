package pattern

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// agrees compares a Scanner with trying the engine itself on every line.
func agrees(t *testing.T, expr, text string) {
	t.Helper()
	p, err := Compile(expr, Options{})
	if err != nil {
		return
	}
	var got, want []string
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		found, err := p.FindAll([]byte(line), 1)
		if err != nil {
			return
		}
		if len(found) > 0 {
			want = append(want, line)
		}
	}
	err = p.Scanner().Scan([]byte(text), func(start, end int) bool { got = append(got, text[start:end]); return true })
	if err == nil && !slices.Equal(got, want) {
		t.Fatalf("%q in %.300q:\ngot  %.300q\nwant %.300q", expr, text, got, want)
	}
}

func TestScanningAgreesWithTheEngine(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	var expr func(depth int) string
	expr = func(depth int) string {
		switch n := rng.IntN(10); {
		case depth == 0 || n < 2:
			return pick("a", "b", "ab", "abs", "Sk", "é", "É語", "_", " ", "aab", ".", `\w`, `\W`, `\s`, "[ab]", "[^a]", "[a-k]", `\pL`, "^", "$", `\b`, `\B`, "\ufffd", `\r`)
		case n < 6:
			return expr(depth-1) + expr(depth-1)
		case n < 7:
			return "(?:" + expr(depth-1) + "|" + expr(depth-1) + ")"
		case n < 9:
			return "(" + expr(depth-1) + ")" + pick("*", "+", "?", "{2}", "{1,3}", "+?")
		}
		return pick("(?i:", "(?i:", "(?i:", "(?=", "(?<!", `(a)\1(`) + expr(depth-1) + ")"
	}
	for range 6000 {
		letters := []string{"a", "a", "b", "ab", "A", "B", "s", "S", "k", "K", "é", "É", "語", "_", " ", "\xff", "\n", "\r\n", pick("\u212a", "\u017f", "x", "x", "x", "x")}
		var text strings.Builder
		for range rng.IntN(1 << rng.IntN(11)) {
			text.WriteString(pick(letters...))
		}
		agrees(t, pick("", "", "(?i)")+expr(4), text.String())
	}
}

func TestAPatternWithManyStatesOrACommonWord(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	text := make([]byte, 200_000)
	for i := range text {
		text[i] = "aaaaabbbbbbbbbbbbaaaaaaaaaaaaaaaaaaabbbbbbbbB\n"[rng.IntN(46)]
	}
	for _, expr := range []string{`a[ab]{12}B$`, "ababbabababbaaab", "(?i)bbbbbaaaaabbbbb"} {
		agrees(t, expr, string(text))
	}
}

func TestWordsAreDrawnFromThePattern(t *testing.T) {
	for expr, want := range map[string]Choice{
		`func \(\w+ \*Server\) \w+`: {{Text: " *Server) "}},
		`(?i)Deadline`:              {{Text: "deadline", Fold: true}},
		`(?<!\w)oldName\b`:          {{Text: "oldName"}},
		`colou?r`:                   {{Text: "colour"}, {Text: "color"}},
	} {
		p, _ := Compile(expr, Options{})
		if got := rarest(p.Required()); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", expr, got)
		}
	}
}

func TestWhatMostLinesHaveIsNotLookedFor(t *testing.T) {
	for expr, want := range map[string]int{`\w+\s\w+`: 0, `\w+ \w+`: 0, `\w+\s\w+_\d`: 1, `\w+\s=`: 5} {
		p, _ := Compile(expr, Options{})
		if got := len(p.Scanner().finders); got != want {
			t.Errorf("%s has %d finders, want %d", expr, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(`(?i)k(a|bc)+\b$`, "Kbc\r\n\u212aa b\n")
	f.Add(`(?<!a)(b)\1`, "abb\nbb")
	f.Fuzz(func(t *testing.T, expr, text string) {
		if len(expr) < 40 {
			agrees(t, expr, text)
		}
	})
}
