package event

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// Format is the version of the events and inbox messages that this release
// writes. It reads all earlier ones.
const Format = 2

// A Record is an event, a snapshot or a message as a Store sees it.
type Record struct {
	// Seq counts from 1. A snapshot has that of the last event in it.
	Seq int64
	// Data is JSON on one line.
	Data json.RawMessage
}

// stored is an event in a log.
type stored[T any] struct {
	Version int       `json:"v"`
	Type    string    `json:"type"`
	Time    time.Time `json:"time"`
	Data    T         `json:"data"`
}

// shown is an event on its own.
type shown[T any] struct {
	Session string    `json:"session"`
	Parent  string    `json:"parent,omitempty"`
	Seq     int64     `json:"seq,omitempty"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Data    T         `json:"data"`
}

// MarshalJSON gives an object of session, parent, seq, time, type and data.
func (e Event) MarshalJSON() ([]byte, error) {
	if e.Data == nil {
		return []byte("null"), nil
	}
	return provider.Marshal(shown[Payload]{e.Session, e.Parent, e.Seq, e.Time, e.Data.Type(), e.Data})
}

// UnmarshalJSON reads what MarshalJSON writes. It fails with [ErrTooNew] for a
// type that this release does not know.
func (e *Event) UnmarshalJSON(data []byte) error {
	var raw *shown[json.RawMessage]
	if err := json.Unmarshal(data, &raw); err != nil || raw == nil {
		return err
	}
	payload := newPayload(logged, raw.Type)
	if payload == nil {
		payload = newPayload(live, raw.Type)
	}
	if payload == nil {
		return &Error{Reason: ErrTooNew, Message: fmt.Sprintf("an event has the unknown type %.80q", raw.Type)}
	}
	*e = Event{Session: raw.Session, Parent: raw.Parent, Seq: raw.Seq, Time: raw.Time, Data: payload}
	return json.Unmarshal(raw.Data, payload)
}

// Encode returns an event as a Store keeps it.
func Encode(e Event) (Record, error) {
	data, err := provider.Marshal(stored[Payload]{Format, e.Data.Type(), e.Time, e.Data})
	return Record{Seq: e.Seq, Data: data}, err
}

// Decode reads an event of a session's log, in any format up to [Format].
func Decode(session string, r Record) (Event, error) {
	refuse := func(reason Reason, cause error, format string, args ...any) (Event, error) {
		where := fmt.Sprintf("session %s: event %d ", session, r.Seq)
		return Event{}, &Error{Reason: reason, Message: where + fmt.Sprintf(format, args...), Err: cause}
	}
	// The version and the type come first, so that the payload is parsed only once.
	version := gjson.GetBytes(r.Data, "v").Int()
	if version > Format {
		return refuse(ErrTooNew, nil, "has format %d; this version reads up to %d", version, Format)
	}
	kind := gjson.GetBytes(r.Data, "type").Str
	payload := newPayload(logged, kind)
	whole := stored[any]{Data: payload}
	err := json.Unmarshal(r.Data, &whole)
	switch {
	case err != nil:
		return refuse(ErrCorrupt, err, "is malformed: %v", err)
	case version < 1:
		return refuse(ErrCorrupt, nil, "is malformed")
	case payload == nil:
		return refuse(ErrTooNew, nil, "has the unknown type %.80q", kind)
	case !gjson.GetBytes(r.Data, "data").Exists():
		return refuse(ErrCorrupt, nil, "has no data")
	case version == 1:
		upgrade(payload)
	}
	return Event{Session: session, Seq: r.Seq, Time: whole.Time, Data: payload}, nil
}

// newPayload returns an empty payload of the named type, or nil.
func newPayload(kinds []Payload, name string) Payload {
	for _, kind := range kinds {
		if kind.Type() == name {
			return reflect.New(reflect.TypeOf(kind).Elem()).Interface().(Payload)
		}
	}
	return nil
}
