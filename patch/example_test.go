package patch_test

import (
	"fmt"
	"log"
	"regexp"

	"github.com/jinn/jinn/patch"
)

func ExampleReplace() {
	r, err := patch.Replace([]byte("one\r\ntwo\r\n"), patch.Edit{Old: "one\n", New: "one\nand a half\n"})
	fmt.Printf("%q %v\n", r.Data, err)
	// Output: "one\r\nand a half\r\ntwo\r\n" <nil>
}

func ExampleSplice() {
	r, err := patch.Splice([]byte("a1\r\nb2\r\n"), func(text []byte) (spans []patch.Span, _ error) {
		for _, m := range regexp.MustCompile(`(?m)\d$`).FindAllIndex(text, -1) {
			spans = append(spans, patch.Span{Start: m[0], End: m[1], Text: []byte("#")})
		}
		return spans, nil
	})
	fmt.Printf("%q %d %v\n", r.Data, r.Count, err)
	// Output: "a#\r\nb#\r\n" 2 <nil>
}

func ExampleParse() {
	sections, err := patch.Parse(`*** Begin Patch
*** Update File: greeting.txt
@@
-hello
+goodbye
*** End Patch`)
	if err != nil {
		log.Fatal(err)
	}
	r, err := sections[0].Apply([]byte("hello\nworld\n"))
	fmt.Printf("%s %q %v\n", sections[0].Path, r.Data, err)
	// Output: greeting.txt "goodbye\nworld\n" <nil>
}

func ExampleDiff() {
	fmt.Print(patch.Diff(patch.File{Path: "f", Data: []byte("a\n")}, patch.File{Path: "f", Data: []byte("b\n")}))
	// Output:
	// diff --git a/f b/f
	// --- a/f
	// +++ b/f
	// @@ -1 +1 @@
	// -a
	// +b
}
