package walk

import (
	"os"

	"golang.org/x/sys/unix"
)

func (h handle) file() (*os.File, error) {
	fd, err := h.open(".", unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "."), nil
}
