// Package memory is a key/value store that processes share through SQLite.
package memory

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"sync/atomic"

	"github.com/jinn/jinn/tools/internal/fault"
)

const (
	maxKey   = 128
	maxValue = 16 << 10
)

var keyChars = regexp.MustCompile(`^[a-zA-Z0-9_.-]+$`)

// A Store is the memory of one state folder. It is safe for concurrent use.
type Store struct {
	dir string
	db  atomic.Pointer[sql.DB]
	// triedLegacy spares project scopes parsing a broken memory.json on every call.
	triedLegacy atomic.Bool
}

// New returns the store in dir. It touches nothing until it is used.
func New(dir string) *Store { return &Store{dir: dir} }

// Close releases the database. No call may be running.
func (s *Store) Close() error {
	if db := s.db.Swap(nil); db != nil {
		return db.Close()
	}
	return nil
}

// Save sets a key. The value is on disk when it returns.
func (s *Store) Save(ctx context.Context, scope, key, value string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if len(value) > maxValue {
		return fault.New(fault.LimitExceeded, "shorten the value, or write it to a file and save the path", "the value is %d bytes; the limit is 16 KiB (%d)", len(value), maxValue)
	}
	return s.use(ctx, scope, create, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO jinn_memory (scope, key, value) VALUES (?, ?, ?)`, scope, key, value)
		return err
	})
}

// Recall returns a key's value. Like Forget, it faults a key's form only if
// there is no such key, since memory.json may have brought in any.
func (s *Store) Recall(ctx context.Context, scope, key string) (string, error) {
	var value sql.NullString
	err := s.use(ctx, scope, read, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `SELECT value FROM jinn_memory WHERE scope = ? AND key = ?`, scope, key).Scan(&value)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	if err != nil || value.Valid {
		return value.String, err
	}
	if err := checkKey(key); err != nil {
		return "", err
	}
	return "", fault.New(fault.NotFound, `use action="list" to see available keys`, "key not found: %s", key)
}

// List returns a scope's keys in byte order. The slice is never nil.
func (s *Store) List(ctx context.Context, scope string) ([]string, error) {
	keys := []string{}
	err := s.use(ctx, scope, read, func(tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, `SELECT key FROM jinn_memory WHERE scope = ? ORDER BY key`, scope)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var key string
			if err := rows.Scan(&key); err != nil {
				return err
			}
			keys = append(keys, key)
		}
		return rows.Err()
	})
	return keys, err
}

// Forget removes a key, which need not exist.
func (s *Store) Forget(ctx context.Context, scope, key string) error {
	var removed int64
	err := s.use(ctx, scope, write, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `DELETE FROM jinn_memory WHERE scope = ? AND key = ?`, scope, key)
		if err == nil {
			removed, err = result.RowsAffected()
		}
		return err
	})
	if err != nil || removed > 0 {
		return err
	}
	return checkKey(key)
}

func checkKey(key string) error {
	const form = "pass a key of 1 to 128 characters from [a-zA-Z0-9_.-]"
	switch {
	case key == "":
		return fault.New(fault.InvalidArgs, form, "key is required")
	case len(key) > maxKey || !keyChars.MatchString(key):
		return fault.New(fault.InvalidArgs, form, "invalid key %.140q", key)
	}
	return nil
}
