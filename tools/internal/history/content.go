package history

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/jinn/jinn/tools/internal/txn"
)

const (
	// smallFile is the largest content that goes into the pack. Such a file is
	// always read, whether it can be kept or not.
	smallFile = 1 << 20
	// The table has its generation and the pack's number, and then a row for
	// each content: its sum, its offset in the pack and its size.
	tableHeader = 16
	tableRow    = sha256.Size + 16
)

// contents keeps bytes by their SHA-256, each once. Small ones are appended to
// one pack, which spares the disk a file for each; large ones get a file of
// their own. A content counts as kept once the table lists it, and the table is
// written only after the content is durable.
//
// Its methods may be called concurrently. Those that write need the workspace
// held still, and must be followed by flush before it is released.
type contents struct {
	dir string

	mu     sync.Mutex
	places map[Sum]place
	// largeSizes says which large files could be duplicates.
	largeSizes map[int64]bool
	bytes      int64 // of all that is kept
	// generation grows when the table is rewritten, and pack when the pack is.
	generation, pack uint64
	tableSize        int64 // how much of the table has been read

	// These hold what was added since the last flush.
	out      *os.File
	buffer   *bufio.Writer
	packSize int64
	newRows  []byte
	newFiles bool
}

type place struct{ offset, size int64 }

func (c *contents) tablePath() string        { return filepath.Join(c.dir, "table") }
func (c *contents) packPath(n uint64) string { return filepath.Join(c.dir, fmt.Sprint("pack.", n)) }
func (c *contents) largePath(sum Sum) string { return filepath.Join(c.dir, sum.String()) }

func (c *contents) reset(generation, pack uint64, rows int64) {
	c.places = make(map[Sum]place, rows)
	c.largeSizes = map[int64]bool{}
	c.bytes = 0
	c.generation = generation
	c.pack = pack
	c.tableSize = tableHeader
}

func (c *contents) note(sum Sum, p place) {
	c.places[sum] = p
	c.bytes += p.size
	if p.size > smallFile {
		c.largeSizes[p.size] = true
	}
}

func appendRow(rows []byte, sum Sum, p place) []byte {
	rows = append(rows, sum[:]...)
	rows = binary.LittleEndian.AppendUint64(rows, uint64(p.offset))
	return binary.LittleEndian.AppendUint64(rows, uint64(p.size))
}

// refresh reads what other processes have added to the table.
func (c *contents) refresh() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.newRows) > 0 { // this process is writing, so no other can be
		return nil
	}
	f, err := os.Open(c.tablePath())
	if errors.Is(err, fs.ErrNotExist) {
		c.reset(0, 0, 0)
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var row [tableRow]byte
	_, _ = f.ReadAt(row[:tableHeader], 0) // a table too short for it is the first
	generation := binary.LittleEndian.Uint64(row[:])
	if c.places == nil || generation != c.generation || info.Size() < c.tableSize {
		c.reset(generation, binary.LittleEndian.Uint64(row[8:]), info.Size()/tableRow)
	}
	unread := info.Size() - c.tableSize
	rows := bufio.NewReaderSize(io.NewSectionReader(f, c.tableSize, unread), int(min(unread, 32<<10)))
	for ; c.tableSize+tableRow <= info.Size(); c.tableSize += tableRow {
		_, err := io.ReadFull(rows, row[:])
		if err != nil {
			return err
		}
		offset := binary.LittleEndian.Uint64(row[sha256.Size:])
		size := binary.LittleEndian.Uint64(row[sha256.Size+8:])
		c.note(Sum(row[:sha256.Size]), place{int64(offset), int64(size)})
	}
	return nil
}

func (c *contents) has(sum Sum) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, ok := c.places[sum]
	return ok
}

// add keeps data, whose SHA-256 is sum.
func (c *contents) add(sum Sum, data []byte) error {
	if c.has(sum) {
		return nil
	}
	if len(data) > smallFile {
		_, err := c.addLarge(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.places[sum]; ok { // another goroutine was quicker
		return nil
	}
	if c.out == nil {
		out, err := os.OpenFile(c.packPath(c.pack), os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		c.out = out
		c.buffer = bufio.NewWriterSize(out, 64<<10)
		c.packSize, err = out.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		c.newFiles = c.newFiles || c.packSize == 0
	}
	p := place{c.packSize, int64(len(data))}
	c.packSize += p.size
	c.note(sum, p)
	c.newRows = appendRow(c.newRows, sum, p)
	_, err := c.buffer.Write(data)
	return err
}

// hashOf copies all of src to also, and returns its sum. It fails with
// io.ErrUnexpectedEOF if the file has become shorter.
func hashOf(src *io.SectionReader, also io.Writer) (Sum, error) {
	hash := sha256.New()
	n, err := io.CopyBuffer(io.MultiWriter(hash, also), io.NewSectionReader(src, 0, src.Size()), make([]byte, min(src.Size()+1, 128<<10)))
	if err == nil && n < src.Size() {
		err = io.ErrUnexpectedEOF
	}
	return Sum(hash.Sum(nil)), err
}

// addLarge keeps a content without holding it in memory.
func (c *contents) addLarge(src *io.SectionReader) (Sum, error) {
	c.mu.Lock()
	mayBeKept := c.largeSizes[src.Size()]
	c.mu.Unlock()
	if mayBeKept { // as after a move; reading it twice is cheaper than writing it once
		sum, err := hashOf(src, io.Discard)
		if err != nil || c.has(sum) {
			return sum, err
		}
	}
	out, err := os.CreateTemp(c.dir, "incoming")
	if err != nil {
		return Sum{}, err
	}
	defer os.Remove(out.Name())
	defer out.Close()
	sum, err := hashOf(src, out)
	if err == nil {
		err = errors.Join(out.Sync(), out.Close())
	}
	if err == nil {
		err = os.Rename(out.Name(), c.largePath(sum))
	}
	if err != nil {
		return Sum{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.places[sum]; !ok {
		p := place{size: src.Size()}
		c.note(sum, p)
		c.newRows = appendRow(c.newRows, sum, p)
		c.newFiles = true
	}
	return sum, nil
}

// flush makes what was added durable. If that fails, none of it counts as kept.
func (c *contents) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if c.out != nil {
		err = errors.Join(c.buffer.Flush(), c.out.Sync(), c.out.Close())
	}
	if err == nil && len(c.newRows) > 0 {
		err = c.writeRows()
	}
	if err != nil {
		c.reset(c.generation, c.pack, 0)
	}
	c.out = nil
	c.buffer = nil
	c.newRows = nil
	c.newFiles = false
	return err
}

func (c *contents) writeRows() error {
	table, err := os.OpenFile(c.tablePath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer table.Close()
	if c.newFiles {
		err := txn.SyncDir(c.dir)
		if err != nil {
			return err
		}
	}
	// This overwrites any part of a row that a crash left.
	n, err := table.WriteAt(c.newRows, c.tableSize)
	if err != nil {
		return err
	}
	c.tableSize += int64(n)
	return table.Sync()
}

// errNotKept is a content that was never kept, has expired, or is damaged.
var errNotKept = errors.New("its content is not kept")

// copyTo writes a content to w. If it returns errNotKept, w may have been given
// damaged bytes.
func (c *contents) copyTo(w io.Writer, sum Sum) error {
	c.mu.Lock()
	p, ok := c.places[sum]
	path := c.packPath(c.pack)
	c.mu.Unlock()
	if !ok {
		return errNotKept
	}
	if p.size > smallFile {
		path = c.largePath(sum)
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errNotKept
	}
	if err != nil {
		return err
	}
	defer f.Close()
	got, err := hashOf(io.NewSectionReader(f, p.offset, p.size), w)
	if errors.Is(err, io.ErrUnexpectedEOF) || err == nil && got != sum {
		return errNotKept
	}
	return err
}

func (c *contents) read(sum Sum) ([]byte, error) {
	buf := bytes.NewBuffer([]byte{}) // an empty file is not a nil one
	err := c.copyTo(buf, sum)
	return buf.Bytes(), err
}
