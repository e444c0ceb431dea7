// Package gitfile reads single files of a git repository. It is apart from package
// gitrepo so that the sandbox's holder, which can import little, can use it.
package gitfile

import (
	"bytes"
	"encoding/binary"
	"os"
)

// Read returns a regular file's content, or nil.
func Read(file string) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<29 {
		return nil
	}
	content, _ := os.ReadFile(file)
	return content
}

// ParseIndex returns the paths of an index of version 2 to 4, which are sorted,
// and the hash of each.
func ParseIndex(data []byte, hashSize int) (paths []string, blobs [][]byte) {
	if len(data) < 12 || string(data[:4]) != "DIRC" {
		return nil, nil
	}
	version, count, rest := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:]), data[12:]
	for last := ""; count > 0 && len(rest) > 42+hashSize+2; count-- {
		start, kept := 42+hashSize, 0
		if rest[start-2]&0x40 != 0 { // more flags follow
			start += 2
		}
		if version == 4 { // how much of the last name to drop comes first
			drop := -1
			for more := true; more && start < len(rest) && drop < 1<<20; start++ {
				drop, more = (drop+1)<<7|int(rest[start]&0x7f), rest[start]&0x80 != 0
			}
			kept = max(0, len(last)-drop)
		}
		length := bytes.IndexByte(rest[start:], 0)
		if length < 0 || kept+length > 4096 {
			break
		}
		last = last[:kept] + string(rest[start:start+length])
		blobs = append(blobs, rest[40:40+hashSize])
		end := start + length + 1
		if version < 4 {
			end = (end + 7) &^ 7
		}
		paths, rest = append(paths, last), rest[min(end, len(rest)):]
	}
	return paths, blobs
}
