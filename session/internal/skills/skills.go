// Package skills reads SKILL.md files and ranks them against a request.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFrontMatter = 16 << 10

// A Skill is instructions for one kind of task. Nothing in it changes policy:
// fields such as allowed-tools are not even read.
type Skill struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	Body        string `yaml:"-"`
	// Dir is its folder: in the workspace if Local, else in the host's files.
	Dir   string `yaml:"-"`
	Local bool   `yaml:"-"`
}

var (
	fence     = regexp.MustCompile(`(?m)^---[ \t]*$`)
	validName = regexp.MustCompile(`^[\pL\pN][\pL\pN_. -]*$`)
)

// Parse reads a SKILL.md. The name defaults to that of its folder.
func Parse(folder string, content []byte) (Skill, error) {
	decoded, _, _ := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), content)
	parts := fence.Split(strings.TrimSpace(strings.ReplaceAll(string(decoded), "\r\n", "\n")), 3)
	if len(parts) < 3 || parts[0] != "" || len(parts[1]) > maxFrontMatter {
		return Skill{}, errors.New("it must start with up to 16 KiB of YAML between two lines of ---")
	}
	var s Skill
	if err := yaml.Unmarshal([]byte(parts[1]), &s); err != nil {
		return Skill{}, fmt.Errorf("%w (put a value with a colon in quotes)", err)
	}
	s.Name, s.Description = cmp.Or(strings.TrimSpace(s.Name), folder), strings.Join(strings.Fields(s.Description), " ")
	switch s.Body = strings.TrimSpace(parts[2]); {
	case !validName.MatchString(s.Name) || utf8.RuneCountInString(s.Name) > 64:
		return Skill{}, fmt.Errorf("its name %.80q is not up to 64 letters, digits and dashes", s.Name)
	case s.Description == "":
		return Skill{}, errors.New("it has no description")
	}
	return s, nil
}

var filler = strings.Fields("the and for with this that from into use used when you your are can how what please make all any not file files")

// terms returns the stems of a text's words, and pairs of characters for
// scripts that have no spaces.
func terms(text string) map[string]bool {
	found := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
		runes, start := []rune(word), 0
		for i := 0; i <= len(runes); i++ {
			if i < len(runes) && !unspaced(runes[i]) {
				continue
			}
			if plain := string(runes[start:i]); i-start > 2 && !slices.Contains(filler, plain) {
				found[fmt.Sprintf("%.6s", strings.TrimSuffix(plain, "s"))] = true
			}
			if start = i + 1; start < len(runes) && unspaced(runes[start]) {
				found[string(runes[i:i+2])] = true
			}
		}
	}
	return found
}

func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) || r == 'ー'
}

// Rank returns the skills that share rare words with a request, the best first.
// With strict, one word of a description is not enough.
func Rank(all []Skill, request string, strict bool) []Skill {
	request = strings.ToLower(request[:min(len(request), 16<<10)])
	asked, uses := terms(request), map[string]int{}
	shared := make([]map[string]float64, len(all))
	for i, s := range all {
		shared[i] = map[string]float64{}
		for weight, text := range []string{s.Description, s.Name} {
			for term := range terms(text) {
				if asked[term] {
					shared[i][term] = float64(weight + 1)
				}
			}
		}
		for term := range shared[i] {
			uses[term]++
		}
	}
	scores := map[string]int{}
	var ranked []Skill
	for i, s := range all {
		hits, score := 0.0, 0
		for term, weight := range shared[i] {
			if !strict || uses[term] <= max(3, len(all)/5) {
				hits, score = hits+weight, score+int(100*weight*math.Log(1+float64(len(all))/float64(uses[term])))
			}
		}
		if hits >= 2 || hits > 0 && !strict {
			ranked, scores[s.Name] = append(ranked, s), score
		}
	}
	slices.SortStableFunc(ranked, func(a, b Skill) int { return scores[b.Name] - scores[a.Name] })
	return ranked
}
