package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/media"
	"github.com/jinn/jinn/tools"
)

type (
	// An Attachment is a file that comes with a request or a message.
	Attachment = event.Attachment
	// An Artifact is a file that the model has handed over.
	Artifact = event.Artifact
)

const (
	maxAttachments    = 100
	maxAttachmentName = 1024
)

// An AttachmentError is the cause of an [ErrInvalidRequest] that refuses a file.
// The request's error has advice for the host's programmer; this has the facts,
// for a host that words them for its users.
type AttachmentError struct {
	// Name is the attachment's, or empty for [TooManyAttachments].
	Name  string
	Fault AttachmentFault
}

// Error returns the name and the fault.
func (e *AttachmentError) Error() string { return "attachment " + e.Name + ": " + string(e.Fault) }

// An AttachmentFault says why a file was refused.
type AttachmentFault string

// The faults.
const (
	TooManyAttachments   AttachmentFault = "too_many"
	AttachmentTooLarge   AttachmentFault = "too_large"
	AttachmentSecret     AttachmentFault = "secret"      // it has a name that no tool may read
	AttachmentBadPicture AttachmentFault = "bad_picture" // it is damaged, too large to decode, or not the picture that its type says
	AttachmentMalformed  AttachmentFault = "malformed"   // its name, its media type or its lack of Data is at fault
)

func refuseFile(name string, fault AttachmentFault, format string, args ...any) error {
	refusal := fail.Errorf(ErrInvalidRequest, format, args...)
	refusal.Err = &AttachmentError{Name: name, Fault: fault}
	return refusal
}

// textFor returns the text of a request or a message. One that has only files
// gets a line that names them, since it is a turn of the conversation too.
func textFor(text string, attachments []Attachment) string {
	if strings.TrimSpace(text) != "" {
		return text
	}
	if len(attachments) == 0 {
		return ""
	}
	names := make([]string, len(attachments))
	for i, a := range attachments {
		names[i] = cmp.Or(a.Name, "a file")
	}
	return "Attached: " + strings.Join(names, ", ")
}

// checkAttachments refuses files that could not be used, and returns the rest
// with their types and their pictures. It stores nothing.
func (m *Manager) checkAttachments(attachments []Attachment) ([]Attachment, error) {
	if len(attachments) > maxAttachments {
		return nil, refuseFile("", TooManyAttachments, "there are %d attachments, and the limit is %d; send them in several messages, or as an archive", len(attachments), maxAttachments)
	}
	var checked []Attachment
	for _, a := range attachments {
		a, err := m.checkAttachment(a)
		if err != nil {
			return nil, err
		}
		checked = append(checked, a)
	}
	return checked, nil
}

func (m *Manager) checkAttachment(sent Attachment) (Attachment, error) {
	a := Attachment{Name: sent.Name, Data: sent.Data, Size: int64(len(sent.Data))}
	stated := media.Bare(sent.MediaType)
	switch {
	case len(a.Name) > maxAttachmentName:
		return a, refuseFile(a.Name, AttachmentMalformed, "an attachment's name is limited to %d bytes", maxAttachmentName)
	case sent.MediaType != "" && stated == "":
		return a, refuseFile(a.Name, AttachmentMalformed, "the attachment %.200q has the malformed media type %.80q; give one such as text/csv, or none", a.Name, sent.MediaType)
	case len(sent.Data) == 0 && (sent.Path != "" || sent.SHA256 != ""):
		return a, refuseFile(a.Name, AttachmentMalformed, "the attachment %.200q has no Data; a session does not read it from Path or SHA256", a.Name)
	}
	if e, ok := errors.AsType[*tools.Error](m.tools.CheckAttachment(a.Name, len(a.Data))); ok {
		fault := AttachmentSecret
		if e.Code == tools.ErrFileTooLarge {
			fault = AttachmentTooLarge
		}
		return a, refuseFile(a.Name, fault, "the attachment %s; %s", e.Message, e.Suggestion)
	}
	found := media.Type(a.Name, a.Data)
	a.MediaType = cmp.Or(stated, found)
	if !media.IsPicture(stated) && !media.IsPicture(found) {
		return a, nil
	}
	picture, err := provider.NewImage(a.Data)
	switch {
	case err == nil:
		a.MediaType = found
		a.Picture = &picture
	case media.IsPicture(a.MediaType):
		return a, refuseFile(a.Name, AttachmentBadPicture, "the attachment %.200q cannot be shown to a model: %v; to pass it as a plain file, give it the media type application/octet-stream", a.Name, err)
	}
	return a, nil
}

// storeAttachments replaces the content of checked attachments by its hash.
func (s *Session) storeAttachments(ctx context.Context, attachments []Attachment) error {
	for i := range attachments {
		a := &attachments[i]
		var err error
		a.SHA256, err = s.m.store.PutBlob(ctx, s.id, bytes.NewReader(a.Data))
		if err != nil {
			return fail.Store(err)
		}
		a.Data = nil
		if a.Picture != nil {
			*a.Picture, err = s.m.archive.PutPicture(ctx, s.id, *a.Picture)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
