package memory

import (
	"testing"
	"unicode/utf8"
)

func TestCommitsAreSyncedAndWaitForOtherWriters(t *testing.T) {
	s := New(t.TempDir())
	defer s.Close()
	db, err := s.open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "busy_timeout": "5000"} {
		var got string
		if err := db.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got); err != nil || got != want {
			t.Errorf("%s is %q, %v; want %q", pragma, got, err, want)
		}
	}
}

func FuzzParseLegacy(f *testing.F) {
	for _, seed := range []string{`{"a":"b","n":[1, null]}`, "\ufeff{}", "\xff\xfe{\x00}\x00", `{"a":`, "null", "[]", "{\"a\":\"\xe9\"}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		values, err := parseLegacy(data)
		for key, value := range values {
			if err != nil || !utf8.ValidString(key) || !utf8.ValidString(value) {
				t.Errorf("got %q: %q, %v", key, value, err)
			}
		}
	})
}
