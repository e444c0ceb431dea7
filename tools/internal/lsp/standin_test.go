//go:build unix

package lsp

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "stand-in" {
		standIn(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

// spansOf lists the ranges of a word, in UTF-16 units.
func spansOf(text, word string) (ranges []object) {
	for n, line := range strings.Split(text, "\n") {
		if before, _, ok := strings.Cut(line, word); ok {
			at := len(utf16.Encode([]rune(before)))
			ranges = append(ranges, object{"start": object{"line": n, "character": at}, "end": object{"line": n, "character": at + len(word)}})
		}
	}
	return ranges
}

// standIn is a server that knows one name, foo, and one mistake, bad. Like a
// real one, it reads the disk only as it starts.
func standIn(mode string) {
	texts := map[string]string{}
	names, _ := filepath.Glob("*")
	for _, name := range names {
		data, _ := os.ReadFile(name)
		abs, _ := filepath.Abs(name)
		texts[toURI(abs)] = string(data)
	}
	var out sync.Mutex
	send := func(m object) {
		out.Lock()
		defer out.Unlock()
		_, _ = os.Stdout.Write(frame(encode(m)))
	}
	progress := func(kind string) {
		send(object{"method": "$/progress", "params": object{"token": 1, "value": object{"kind": kind}}})
	}
	mistakes := func(uri string) []object {
		items := []object{}
		for _, r := range spansOf(texts[uri], "bad") {
			items = append(items, object{"range": r, "severity": 2, "source": "s", "code": 7, "message": "is\nbad"})
		}
		return items
	}
	var loading atomic.Bool
	for in := bufio.NewReader(os.Stdin); ; {
		body, err := readFrame(in)
		if err != nil {
			return
		}
		m := gjson.ParseBytes(body)
		uri := m.Get("params.textDocument.uri").Str
		var result any
		switch method := strings.TrimPrefix(m.Get("method").Str, "textDocument/"); method {
		case "initialize":
			if mode == "pull" {
				result = object{"capabilities": object{"diagnosticProvider": object{}}}
			}
		case "initialized":
			if mode == "slow" {
				loading.Store(true)
				progress("begin")
				time.AfterFunc(900*time.Millisecond, func() { loading.Store(false); progress("end") })
			}
		case "didOpen", "didChange":
			old, version := mistakes(uri), m.Get("params.textDocument.version").Int()
			texts[uri] = m.Get("params.textDocument.text").Str + m.Get("params.contentChanges.0.text").Str
			publish := func(after time.Duration, version any, items []object) {
				time.AfterFunc(after*time.Millisecond, func() {
					send(object{"method": "textDocument/publishDiagnostics", "params": object{"uri": uri, "version": version, "diagnostics": items}})
				})
			}
			switch mode {
			case "push":
				publish(0, version-1, old)
				publish(500, version, []object{})
				publish(1000, version, mistakes(uri))
			case "unversioned":
				publish(0, nil, old)
				publish(700, nil, mistakes(uri))
			}
		case "diagnostic":
			result = object{"kind": "full", "items": mistakes(uri)}
		case "hover":
			if mode == "crash" {
				os.Exit(3)
			}
			result = object{"contents": strconv.Itoa(os.Getpid()) + " at " + m.Get("params.position.character").Raw}
		case "documentSymbol":
			var symbols []object
			for _, r := range spansOf(texts[uri], "foo") {
				symbols = append(symbols, object{"name": "foo", "kind": 12, "selectionRange": r})
			}
			result = symbols
		case "references", "rename":
			places, changes := []object{}, map[string][]object{}
			for uri, text := range texts {
				for _, r := range spansOf(text, "foo") {
					places = append(places, object{"uri": uri, "range": r})
					changes[uri] = append(changes[uri], object{"range": r, "newText": m.Get("params.newName").Str})
				}
			}
			if method == "rename" {
				result = object{"changes": changes}
			} else if !loading.Load() {
				result = places
			}
		}
		if id := m.Get("id"); id.Exists() {
			send(object{"id": id.Int(), "result": result})
		}
	}
}
