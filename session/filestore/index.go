package filestore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/jinn/jinn/session"
)

// index spares List a look into the folders of other workspaces' sessions. The
// folders are the truth: List works, more slowly, if the index is unusable.
type index struct {
	path string
	mu   sync.Mutex
	db   *sql.DB
}

// use runs fn with the database, which it opens on first use.
func (x *index) use(ctx context.Context, fn func(*sql.DB) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db == nil {
		// SQLite would create the file readable by all.
		if f, err := os.OpenFile(x.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = f.Close()
		}
		db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(x.path)}).EscapedPath()+"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)")
		if err != nil {
			return err
		}
		db.SetMaxOpenConns(1)
		if _, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS sessions_v1 (id TEXT PRIMARY KEY, workspace TEXT NOT NULL)`); err != nil {
			return errors.Join(err, db.Close())
		}
		x.db = db
	}
	return fn(x.db)
}

func (x *index) close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db == nil {
		return nil
	}
	db := x.db
	x.db = nil
	return db.Close()
}

func (x *index) put(ctx context.Context, info session.Info) error {
	return x.use(ctx, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `INSERT OR REPLACE INTO sessions_v1 VALUES (?, ?)`, info.ID, info.Workspace)
		return err
	})
}

func (x *index) remove(ctx context.Context, id string) error {
	return x.use(ctx, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `DELETE FROM sessions_v1 WHERE id = ?`, id)
		return err
	})
}

// elsewhere returns the ids that belong to other workspaces.
func (x *index) elsewhere(ctx context.Context, workspace string) map[string]bool {
	ids := map[string]bool{}
	_ = x.use(ctx, func(db *sql.DB) error {
		rows, err := db.QueryContext(ctx, `SELECT id FROM sessions_v1 WHERE workspace <> ?`, workspace)
		if err != nil {
			return err
		}
		defer rows.Close()
		for id := ""; rows.Next() && rows.Scan(&id) == nil; {
			ids[id] = true
		}
		return rows.Err()
	})
	return ids
}

// List implements session.Store.
func (s *Store) List(ctx context.Context, workspace string) iter.Seq2[session.Info, error] {
	return func(yield func(session.Info, error) bool) {
		folders, err := os.ReadDir(s.root)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(session.Info{}, err)
			}
			return
		}
		var infos []session.Info
		others := s.index.elsewhere(ctx, workspace)
		for _, folder := range folders {
			if others[folder.Name()] {
				continue
			}
			// A session that cannot be read has no known workspace to be listed in.
			if info, err := s.listing(ctx, folder.Name()); err == nil && info.Workspace == workspace {
				infos = append(infos, info)
			} else if err == nil {
				_ = s.index.put(ctx, info)
			}
		}
		slices.SortStableFunc(infos, func(a, b session.Info) int { return b.Updated.Compare(a.Updated) })
		for _, info := range infos {
			if !yield(info, nil) {
				return
			}
		}
	}
}

func (s *Store) listing(ctx context.Context, id string) (session.Info, error) {
	info, err := s.Stat(ctx, id)
	if err != nil {
		return info, err
	}
	var row session.Info
	if data, err := os.ReadFile(filepath.Join(info.Location, listingFile)); err != nil || json.Unmarshal(data, &row) != nil {
		return info, nil
	}
	row.ID, row.Workspace, row.Location = info.ID, info.Workspace, info.Location
	return row, nil
}
