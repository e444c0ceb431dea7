package pattern

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMatchesAgreeWithFindAll(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	letters := []string{"a", "a", "b", " ", "\n", "é", "\xff"}
	var text []byte
	for range 2000 {
		text = append(text, letters[rng.IntN(len(letters))]...)
	}
	for _, expr := range []string{
		`a`, `\w+`, `..`, `a*`, `(a)|(b)`, `^`, `$`, `\b`, `\B.`, `\b `, `^a|ab`, `(^a)|(a)`, `\Aa|b`, `\A..|.`, `(?s)a.*?b`, `absent`, `(?<=a)(b)`,
	} {
		p, err := Compile(expr, Options{Multiline: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, limit := range []int{1, batchSize, batchSize + 1, len(text) + 1} {
			want, _ := p.FindAll(text, limit)
			matches, err := p.Matches(text, limit)
			var got [][]int
			for match := range matches.All {
				got = append(got, slices.Clone(match))
			}
			if err != nil || matches.Count != len(want) || !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%s up to %d: got %d matches, want %d, or they differ; %v", expr, limit, len(got), len(want), err)
			}
		}
	}
}

func TestAMatchTakesAFewBytes(t *testing.T) {
	const lines = 1000
	text := bytes.Repeat([]byte("\tvalue := compute(input) // x\n"), lines)
	p, _ := Compile(`\bcompute\((\w+)`, Options{})
	var m Matches
	inBatches := p.addInBatches(&m, text, lines+1)
	if !inBatches || m.Count != lines || len(m.packed) > 4*lines {
		t.Errorf("in batches: %t; %d matches in %d bytes", inBatches, m.Count, len(m.packed))
	}
}
