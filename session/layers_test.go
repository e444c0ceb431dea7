package session_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers are the parts of a session. Each may import only those after it.
var layers = strings.Fields(". internal/runner internal/journal internal/chain internal/state internal/coach internal/evidence internal/history event")

const sessionPath = "github.com/jinn/jinn/session"

// sources parses a package below this one, without its tests.
func sources(t *testing.T, dir string) map[string]*ast.File {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	files := map[string]*ast.File{}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = file
	}
	if len(files) == 0 {
		t.Fatalf("%s has no source", dir)
	}
	return files
}

func importsOf(file *ast.File) (paths []string) {
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, `"`))
	}
	return paths
}

func TestImportsRunOneWay(t *testing.T) {
	for i, layer := range layers {
		for name, file := range sources(t, layer) {
			for _, above := range layers[:i] {
				if slices.Contains(importsOf(file), path.Join(sessionPath, above)) {
					t.Errorf("%s imports %s", name, above)
				}
			}
		}
	}
}

// The pure parts may import only what is listed here, and each other.
var (
	pureImports = strings.Fields(`bytes cmp compress/flate context crypto/sha256 encoding/hex encoding/json errors fmt hash/maphash iter maps path
		reflect regexp slices strconv strings sync time unicode unicode/utf8 github.com/google/jsonschema-go/jsonschema github.com/tidwall/gjson
		github.com/jinn/jinn/classify github.com/jinn/jinn/provider github.com/jinn/jinn/tools`)
	// impure is what those packages have that reaches the clock, a disk or a model.
	impure = strings.Fields(`time.Now time.Since time.Until time.Sleep time.After time.AfterFunc time.NewTimer time.NewTicker
		fmt.Print fmt.Printf fmt.Println provider.Provider tools.Dispatcher tools.NewDispatcher tools.History tools.Invoke tools.Inspect tools.Await`)
)

func TestStateEvidenceAndHistoryDoNoIO(t *testing.T) {
	queue := []string{"internal/state", "internal/evidence", "internal/history", "event"}
	for i := 0; i < len(queue); i++ {
		for name, file := range sources(t, queue[i]) {
			for _, imported := range importsOf(file) {
				below, ours := strings.CutPrefix(imported, sessionPath+"/")
				if ours && !slices.Contains(queue, below) {
					queue = append(queue, below)
				} else if !ours && !slices.Contains(pureImports, imported) {
					t.Errorf("%s imports %s", name, imported)
				}
			}
			for node := range ast.Preorder(file) {
				if use := impureUse(node); use != "" {
					t.Errorf("%s uses %s", name, use)
				}
			}
		}
	}
}

func impureUse(node ast.Node) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "a goroutine"
	case *ast.SelectorExpr:
		if pkg, ok := node.X.(*ast.Ident); ok && slices.Contains(impure, pkg.Name+"."+node.Sel.Name) {
			return pkg.Name + "." + node.Sel.Name
		}
	}
	return ""
}
