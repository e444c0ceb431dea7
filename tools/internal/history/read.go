package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sort"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/jinn/jinn/tools/internal/fileid"
)

// diskReserve is the free space that keeping data never eats into.
const diskReserve = 1 << 30

// isSource tells the files that are kept first from data, which is kept if
// there is room.
func isSource(size int64, ignored bool) bool { return size <= smallFile && !ignored }

// trueFirst orders two things by whether each has some property.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// allot decides which of the files to keep: source before data, and of each, those
// that were kept before, and then the smallest.
//
// The present files may take three quarters of the budget, and data only half,
// which leaves room for earlier versions.
func (s *Store) allot(files []*finding) {
	used := s.usage(files)
	for _, f := range files {
		was := s.origin(f)
		f.keep = was != nil && s.kept(was.State)
	}
	sort.Slice(files, func(i, j int) bool {
		a, b := files[i], files[j]
		bySource := trueFirst(isSource(a.After.Size, a.Ignored), isSource(b.After.Size, b.Ignored))
		return cmp.Or(bySource, trueFirst(a.keep, b.keep), cmp.Compare(a.After.Size, b.After.Size)) < 0
	})
	free := freeSpace(s.dir) - diskReserve
	for _, f := range files {
		size := f.After.Size
		f.keep = size <= s.limits.FileBytes && used.all+size <= s.limits.Bytes/4*3
		if !isSource(size, f.Ignored) {
			f.keep = f.keep && used.data+size <= s.limits.Bytes/2 && size <= free
		}
		if f.keep {
			used.add(size, f.Ignored)
			free -= size
		}
	}
}

// usage is how much of the budget the present files take.
type usage struct{ all, data int64 }

func (u *usage) add(size int64, ignored bool) {
	u.all += size
	if !isSource(size, ignored) {
		u.data += size
	}
}

// usage counts the kept files that a look has not found changed. While all that
// is stored and all of files are far from any limit, it does not bother.
func (s *Store) usage(files []*finding) (used usage) {
	most := s.contents.size()
	for _, f := range files {
		most += f.After.Size
	}
	if most <= s.limits.Bytes/2 {
		return usage{}
	}
	counted := map[Sum]bool{}
	for _, e := range s.index.entries {
		if !e.leaving && s.kept(e.State) && !counted[e.Sum] {
			used.add(e.Size, e.ignored)
			if e.Size > smallFile { // copies of a small file matter too little to track
				counted[e.Sum] = true
			}
		}
	}
	return used
}

// readAll completes the states of files and links, and keeps their contents.
func (s *Store) readAll(ctx context.Context, files []*finding) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), 8, len(files)) {
		group.Go(func() error {
			r := reader{Store: s}
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(files) {
					return nil
				}
				err := r.read(files[i])
				if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// A reader is one goroutine of readAll.
type reader struct {
	*Store
	buf []byte
}

// origin returns the entry that f's file had, here or under another name, or nil.
func (s *Store) origin(f *finding) *entry { return cmp.Or(f.movedFrom, s.index.entries[f.Path]) }

// read fails only if the content cannot be stored. A file that cannot be read
// is known by its identity.
func (r *reader) read(f *finding) error {
	f.settled = f.id.Settled()
	if f.After.Kind == Link {
		target, err := r.ws.Root.Readlink(f.Path)
		if err != nil { // it has just been replaced; the next look will see by what
			f.After = f.Before
			f.settled = false
			return nil
		}
		return r.small(f, []byte(target))
	}
	if r.ws.Sensitive(f.Path) {
		r.identify(f, nil)
		return nil
	}
	file, err := r.ws.OpenResolved(f.Path)
	if err != nil {
		r.identify(f, nil)
		return nil
	}
	defer file.Close()
	if fileid.Of(file.Info).Inode != f.id.Inode { // replaced, perhaps by a link to a secret
		r.identify(f, nil)
		return nil
	}
	src := io.NewSectionReader(file, 0, f.After.Size)
	if f.After.Size > smallFile {
		return r.large(f, src)
	}
	r.buf = slices.Grow(r.buf[:0], int(f.After.Size))[:f.After.Size]
	n, err := io.ReadFull(src, r.buf)
	shrank := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !shrank {
		r.identify(f, nil)
		return nil
	}
	return r.small(f, r.buf[:n])
}

func (r *reader) small(f *finding, data []byte) error {
	f.After.Sum = sha256.Sum256(data)
	f.After.Size = int64(len(data))
	if !f.keep {
		return nil
	}
	return r.contents.add(f.After.Sum, data)
}

func (r *reader) large(f *finding, src *io.SectionReader) error {
	// A file stays known in the way that it was, or it would seem to have changed.
	was := r.origin(f)
	sameSize := was != nil && was.Kind == File && was.Size == f.After.Size
	var err error
	switch {
	case sameSize && was.Token:
		r.identify(f, src)
	case f.keep:
		f.After.Sum, err = r.contents.addLarge(src)
	case sameSize:
		f.After.Sum, err = hashOf(src, io.Discard)
	default:
		r.identify(f, src)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) { // it is being rewritten
		r.identify(f, src)
		return nil
	}
	return err
}

// identify gives a file a token in place of its content's sum. The first half
// comes from its size and, if src is given, from blocks spread over it. The
// second half comes from the time of its last write.
//
// The token stays the same if the file has only been moved or touched.
func (r *reader) identify(f *finding, src *io.SectionReader) {
	const blocks, blockSize, half = 16, 4096, sha256.Size / 2
	hash := sha256.New()
	fmt.Fprintln(hash, f.After.Size)
	for i := int64(0); src != nil && i < blocks; i++ {
		offset := (src.Size() - blockSize) * i / (blocks - 1)
		_, _ = io.Copy(hash, io.NewSectionReader(src, offset, blockSize)) // an error only changes the token
	}
	written := sha256.Sum256(fmt.Append(nil, f.id.Modified))
	f.After.Token = true
	f.After.Sum = Sum(append(hash.Sum(nil)[:half], written[:half]...))

	was := r.origin(f)
	if was == nil || was.Kind != File || was.id.Inode != f.id.Inode || was.Size != f.After.Size {
		return
	}
	sameBlocks := was.Token && [half]byte(was.Sum[:]) == [half]byte(f.After.Sum[:])
	notWritten := was.id.Modified == f.id.Modified
	switch {
	case sameBlocks && (notWritten || f.touched && src != nil):
		f.After.Sum = was.Sum
	case !was.Token && notWritten && was.settled: // it has become unreadable, or has a secret's name now
		f.After.Sum = was.Sum
		f.After.Token = false
	}
}
