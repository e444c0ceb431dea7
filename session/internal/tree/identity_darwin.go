package tree

import (
	"io/fs"
	"syscall"
)

const nonblock = syscall.O_NONBLOCK

func identityOf(info fs.FileInfo) identity {
	st := info.Sys().(*syscall.Stat_t)
	return identity{st.Size, info.ModTime().UnixNano(), st.Ctimespec.Nano(), st.Ino}
}
