package filestore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/jinn/jinn/session"
)

// index spares List reading the files of other workspaces' sessions. The
// folders are the truth: List works, more slowly, if the index is unusable.
type index struct {
	path string
	mu   sync.Mutex
	db   *sql.DB
}

// An entry is a session's row. Its stamp ties the workspace to the header that
// it came from, so that a stale or damaged row cannot hide a session.
type entry struct {
	workspace string
	stamp     int64
}

func (s *Store) entry(id, workspace string) entry {
	header, err := os.Stat(filepath.Join(s.root, id, headerFile))
	if err != nil {
		return entry{workspace, -1}
	}
	return entry{workspace, int64(crc32.ChecksumIEEE(fmt.Append(nil, workspace, header.ModTime().UnixNano(), header.Size())))}
}

// use runs fn with the database, and starts a new one if that is damaged.
func (x *index) use(ctx context.Context, fn func(*sql.DB) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.try(ctx, fn)
	if e, ok := errors.AsType[*sqlite.Error](err); !ok || e.Code()&0xff != sqlite3.SQLITE_CORRUPT && e.Code() != sqlite3.SQLITE_NOTADB {
		return err
	}
	if x.db != nil {
		_ = x.db.Close()
		x.db = nil
	}
	for _, suffix := range []string{"-wal", "-shm", ""} {
		_ = os.Remove(x.path + suffix)
	}
	return x.try(ctx, fn)
}

// try opens the database on first use.
func (x *index) try(ctx context.Context, fn func(*sql.DB) error) error {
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
		if _, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS sessions_v1 (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, stamp INTEGER NOT NULL)`); err != nil {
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

func (x *index) put(ctx context.Context, id string, e entry) error {
	return x.use(ctx, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `INSERT OR REPLACE INTO sessions_v1 VALUES (?, ?, ?)`, id, e.workspace, e.stamp)
		return err
	})
}

func (x *index) remove(ctx context.Context, id string) error {
	return x.use(ctx, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `DELETE FROM sessions_v1 WHERE id = ?`, id)
		return err
	})
}

// entries returns what rows it can read, by id.
func (x *index) entries(ctx context.Context) map[string]entry {
	entries := map[string]entry{}
	_ = x.use(ctx, func(db *sql.DB) error {
		rows, err := db.QueryContext(ctx, `SELECT id, workspace, stamp FROM sessions_v1`)
		if err != nil {
			return err
		}
		defer rows.Close()
		for id, e := "", (entry{}); rows.Next() && rows.Scan(&id, &e.workspace, &e.stamp) == nil; {
			entries[id] = e
		}
		return rows.Err()
	})
	return entries
}

// List implements session.Store. After the readable sessions, it yields an
// error for each unreadable one that the index places in the workspace.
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
		var unreadable []error
		entries := s.index.entries(ctx)
		for _, folder := range folders {
			id := folder.Name()
			if strings.HasPrefix(id, trashPrefix) { // a crash cut its deletion short
				_ = os.RemoveAll(filepath.Join(s.root, id))
				continue
			}
			row, known := entries[id]
			current := known && row == s.entry(id, row.workspace)
			if current && row.workspace != workspace {
				continue
			}
			info, err := s.listing(ctx, id)
			if err != nil {
				if known && row.workspace == workspace && !errors.Is(err, session.ErrNotFound) {
					unreadable = append(unreadable, err)
				}
				continue
			}
			if !current {
				_ = s.index.put(ctx, id, s.entry(id, info.Workspace))
			}
			if info.Workspace == workspace {
				infos = append(infos, info)
			}
		}
		slices.SortStableFunc(infos, func(a, b session.Info) int { return b.Updated.Compare(a.Updated) })
		for _, info := range infos {
			if !yield(info, nil) {
				return
			}
		}
		for _, err := range unreadable {
			if !yield(session.Info{}, err) {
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
