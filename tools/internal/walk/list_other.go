//go:build !linux

package walk

func (h handle) list(prefix string) ([]Entry, error) {
	dir, err := h.file()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	children, err := dir.ReadDir(-1)
	entries := make([]Entry, len(children))
	for i, child := range children {
		entries[i] = Entry{Path: prefix + child.Name(), Type: child.Type()}
	}
	return entries, err
}
