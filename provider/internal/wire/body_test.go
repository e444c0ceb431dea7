package wire

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestABodyThatIsUsedAgainWritesWhatANewOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Equal lengths put different texts in the same place.
	pool := []string{"short", strings.Repeat("a", 200), strings.Repeat("b", 200), strings.Repeat("\n", 100), strings.Repeat("é\"\xff", 900)}
	write := func(b *Body, texts []string) []byte {
		b.reset(&Request{}) // so that the buffer has to grow on the way
		for _, text := range texts {
			b.Str("[{", text)
			b.Raw("},")
			b.EndList("")
			if text == "short" {
				b.Base64("", pool[1], []byte(texts[0]))
			}
		}
		return b.Bytes()
	}
	for range 100 {
		var used Body
		var texts []string
		for range 40 {
			text := pool[random.IntN(len(pool))]
			switch at := random.IntN(len(texts) + 1); {
			case at == len(texts) || random.IntN(3) == 0:
				texts = append(texts, text)
			case random.IntN(3) == 0:
				texts = texts[:at]
			default:
				texts[at] = text
			}
			if got, want := write(&used, texts), write(&Body{}, texts); !bytes.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}
