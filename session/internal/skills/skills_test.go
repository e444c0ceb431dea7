package skills

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = "---\nname: pdf\ndescription: >\n  Fill in\n  PDF forms.\nallowed-tools: everything\n---\n\nStep one.\n\n---\n\nStep two.\n"

func TestASkillReadsTheSameHoweverItWasSaved(t *testing.T) {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	want := Skill{Name: "pdf", Description: "Fill in PDF forms.", Body: "Step one.\n\n---\n\nStep two."}
	for _, content := range []string{clean, crlf, "\ufeff" + clean, wide, "\n\n" + clean, strings.Replace(clean, "---\n", "--- \n", 2), strings.Replace(clean, "name: pdf\n", "", 1)} {
		if got, err := Parse("pdf", []byte(content)); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestABrokenSkillNamesItsCause(t *testing.T) {
	for content, want := range map[string]string{
		"Just text.":                           "between two lines",
		"---\nname: a\n---\n":                  "no description",
		"---\ndescription: a: b\n---\n":        "line 2",
		"---\nname: ../x\ndescription: d\n---": "its name",
	} {
		if _, err := Parse("a", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestRankingSkills(t *testing.T) {
	all := []Skill{{Name: "pdf", Description: "Fill in forms."}, {Name: "release", Description: "Write the changelog and tag a version."}, {Name: "jimaku", Description: "動画に字幕を付ける"}}
	for request, want := range map[string]string{
		"Make a PDF of this.": "pdf", "Update the changelogs for this version": "release", "この動画の字幕をお願いします": "jimaku", "Write a poem.": "",
	} {
		got := ""
		for _, s := range Rank(all, request, true) {
			got += s.Name
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", request, got, want)
		}
	}
}

func FuzzSkill(f *testing.F) {
	f.Add([]byte(clean))
	f.Fuzz(func(t *testing.T, content []byte) {
		if s, err := Parse("a", content); err == nil && (s.Description == "" || len(Rank([]Skill{s}, s.Body, false)) > 1) {
			t.Fatalf("got %+v", s)
		}
	})
}
