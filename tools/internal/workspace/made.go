package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/jinn/jinn/classify"
)

// A file with a secret's name, such as dev.key, is no secret if the agent made
// it. Each such file has a receipt in the state folder: an empty file named by
// the hash of its path and content. Once the user changes the file, no receipt
// matches and it is a secret again.
//
// A receipt that is not empty only lends the file to commands.

// receipts is the folder of the receipts. Its name has the format's version.
const receipts = "made-1"

// maxKeyBytes is far above any key file.
const maxKeyBytes = 1 << 20

// IsKeyFile reports whether only its extension makes a slash-separated path
// sensitive, as with tls/dev.key and unlike .env or .ssh/id.key.
func IsKeyFile(name string) bool {
	extension := path.Ext(name)
	return classify.SensitivePath(name) && !classify.SensitivePath(strings.TrimSuffix(name, extension)+".txt") &&
		!strings.HasPrefix(path.Base(name), ".") && extension != ""
}

// openKey reports whether rel is a key file that the agent made, or may make.
func (w *Workspace) openKey(rel string) bool {
	if !IsKeyFile(rel) {
		return false
	}
	_, err := w.Root.Lstat(rel)
	if os.IsNotExist(err) {
		return true
	}
	receipt := w.findReceipt(rel)
	return receipt != nil && receipt.Size() == 0
}

// KeyContent returns the content of a small regular file, whatever its name, or "".
func (w *Workspace) KeyContent(rel string) string {
	f, err := w.OpenResolved(rel)
	if err != nil {
		return ""
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, maxKeyBytes))
	return string(content)
}

func (w *Workspace) receipt(rel string) string {
	sum := sha256.Sum256([]byte(rel + "\x00" + w.KeyContent(rel)))
	return filepath.Join(w.Private, receipts, hex.EncodeToString(sum[:]))
}

// findReceipt returns nil if the present content of the file at rel has none.
func (w *Workspace) findReceipt(rel string) fs.FileInfo {
	if _, err := os.Stat(filepath.Join(w.Private, receipts)); err != nil {
		return nil
	}
	info, _ := os.Stat(w.receipt(rel))
	return info
}

// Made reports whether the present content of the file at rel has been adopted or lent.
func (w *Workspace) Made(rel string) bool { return w.findReceipt(rel) != nil }

// Adopt records that the agent has just written the file at rel. If that
// fails, the file counts as a secret.
func (w *Workspace) Adopt(rel string) { w.writeReceipt(rel, "") }

// Lend lets commands use the file at rel, which stays [Workspace.Sensitive].
func (w *Workspace) Lend(rel string) { w.writeReceipt(rel, "lent\n") }

func (w *Workspace) writeReceipt(rel, text string) {
	receipt := w.receipt(rel)
	if os.MkdirAll(filepath.Dir(receipt), 0o700) == nil && os.WriteFile(receipt, []byte(text), 0o600) != nil {
		_ = os.Remove(receipt) // or a full disk would leave an empty one
	}
}
