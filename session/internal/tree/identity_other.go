//go:build !linux && !darwin

package tree

import "io/fs"

const nonblock = 0

func identityOf(info fs.FileInfo) identity {
	return identity{info.Size(), info.ModTime().UnixNano(), info.ModTime().UnixNano(), 0}
}
