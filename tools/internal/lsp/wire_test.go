package lsp

import (
	"bufio"
	"bytes"
	"testing"
)

func FuzzFraming(f *testing.F) {
	for _, seed := range []string{"Content-Length: 2\r\n\r\n{}", "noise\n\ncontent-length:1\nContent-Type: x\n\n1", "Content-Length: -1\r\n\r\n", "Content-Length: 268435456\r\n\r\n", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if body, err := readFrame(bufio.NewReader(bytes.NewReader(data))); err == nil && !bytes.Contains(data, body) {
			t.Errorf("the body %q is not in the input", body)
		}
		r := bufio.NewReader(bytes.NewReader(append(frame(data), frame(data)...)))
		for range 2 {
			if body, err := readFrame(r); err != nil || !bytes.Equal(body, data) {
				t.Fatalf("got %q, %v", body, err)
			}
		}
		if whole := frame(data); len(data) > 0 {
			if _, err := readFrame(bufio.NewReader(bytes.NewReader(whole[:len(whole)-1]))); err == nil {
				t.Error("a cut message was accepted")
			}
		}
	})
}
