package event

// FilesShown is logged when a small model first works on a goal. Files are those
// that the runtime has read for it, and that it sees with the request.
type FilesShown struct {
	Files []ShownFile `json:"files,omitempty"`
	// Unasked is set if the request names none of them.
	Unasked bool `json:"unasked,omitempty"`
	// Absent are the other paths in the request, at which there is no file.
	Absent []string `json:"absent,omitempty"`
}

// A ShownFile is the whole text of a file.
type ShownFile struct {
	Path   string `json:"path"`
	Text   string `json:"text"`
	SHA256 string `json:"sha256"`
}

// Type implements [Payload].
func (*FilesShown) Type() string { return "files_shown" }
