package memory

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/jinn/jinn/tools/internal/fault"
)

const maxLegacyBytes = 64 << 20

func (s *Store) legacyPath() string { return filepath.Join(s.dir, "memory.json") }

// migrate moves memory.json into the global scope. The caller holds the lock.
// The file's checksum commits with its keys, so that a crash before the rename
// cannot bring back a key that was forgotten since.
func (s *Store) migrate(ctx context.Context, db *sql.DB) error {
	path := s.legacyPath()
	if absent(path) {
		return nil
	}
	data, err := readLegacy(path)
	var values map[string]string
	if err == nil {
		values, err = parseLegacy(data)
	}
	if err != nil {
		return fault.New(fault.InvalidConfig, "ask the user to repair the file or move it away; project scopes work meanwhile", "cannot migrate %s into the global scope: %w", path, err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(data))
	if err := s.versioned(ctx, db, write, func(tx *sql.Tx) error { return importOnce(ctx, tx, sum, values) }); err != nil {
		return err
	}
	kept := path + ".migrated"
	for n := 2; ; n++ {
		if _, err := os.Lstat(kept); err != nil {
			return os.Rename(path, kept)
		}
		kept = fmt.Sprintf("%s.migrated.%d", path, n)
	}
}

func importOnce(ctx context.Context, tx *sql.Tx, sum string, values map[string]string) error {
	result, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO jinn_memory_imports VALUES (?)`, sum)
	if err != nil {
		return err
	}
	if added, err := result.RowsAffected(); err != nil || added == 0 {
		return err
	}
	insert, err := tx.PrepareContext(ctx, `INSERT OR IGNORE INTO jinn_memory (scope, key, value) VALUES (?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for key, value := range values {
		if _, err := insert.ExecContext(ctx, Global, key, value); err != nil {
			return err
		}
	}
	return nil
}

func readLegacy(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxLegacyBytes:
		return nil, fmt.Errorf("it is %d bytes; the limit is %d", info.Size(), maxLegacyBytes)
	}
	return os.ReadFile(path)
}

// parseLegacy reads a JSON object. A value that is no string keeps its JSON text.
func parseLegacy(data []byte) (map[string]string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return nil, err
	}
	if !utf8.Valid(data) {
		return nil, errors.New("it is not valid UTF-8")
	}
	var object map[string]json.RawMessage
	err = json.Unmarshal(data, &object)
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:e.Offset], []byte("\n")), e)
	}
	if err != nil {
		return nil, errors.New("it is not a JSON object")
	}
	values := make(map[string]string, len(object))
	for key, raw := range object {
		var text string
		if raw[0] == '"' {
			err = json.Unmarshal(raw, &text)
		} else {
			var compact bytes.Buffer
			err = json.Compact(&compact, raw)
			text = compact.String()
		}
		if err != nil {
			return nil, err
		}
		values[key] = text
	}
	return values, nil
}
