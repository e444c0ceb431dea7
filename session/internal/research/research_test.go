package research

import "testing"

func TestAQuoteCannotCutAWordOrANumber(t *testing.T) {
	page := Source{Text: "A heron weighs 1.25 kg, and flies 12,500 km in 2020. Это невозможно понять. 鷺の体重は約二キロです。"}
	for quote, want := range map[string]bool{
		"A heron weighs 1.25 kg":  true,
		"flies 12,500 km in 2020": true,
		"невозможно понять":       true,
		"体重は約二キロ":                 true,
		"A heron weighs 1":        false,
		"A heron weighs 1.":       false,
		"25 kg, and flies":        false,
		"kg, and flies 12":        false,
		"возможно понять":         false,
	} {
		if got := len(page.Verified([]string{quote})) == 1; got != want {
			t.Errorf("%q: got %t", quote, got)
		}
	}
}
