package session

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"
)

// formatVersion is the version of events, snapshots and inbox messages.
const formatVersion = 1

// logged lists the event types that a log may hold.
var logged = []Payload{
	(*Requested)(nil), (*Briefed)(nil), (*ModelReplied)(nil), (*ModelFailed)(nil),
	(*ToolStarted)(nil), (*ToolFinished)(nil), (*CheckRan)(nil), (*Nudged)(nil),
	(*Delivered)(nil), (*ApprovalRequested)(nil), (*ApprovalDecided)(nil), (*Compacted)(nil), (*HandedOff)(nil),
	(*ScopeDeclared)(nil), (*Claimed)(nil), (*FilesChanged)(nil), (*TestsPinned)(nil), (*Weakened)(nil),
	(*SkillsSelected)(nil), (*Researched)(nil), (*Repaired)(nil), (*Stopped)(nil),
}

type storedEvent[T any] struct {
	Version int       `json:"v"`
	Type    string    `json:"type"`
	Time    time.Time `json:"time"`
	Data    T         `json:"data"`
}

// MarshalJSON gives an object of session, seq, time, type and data.
func (e Event) MarshalJSON() ([]byte, error) {
	return marshal(struct {
		Session string    `json:"session"`
		Seq     int64     `json:"seq,omitempty"`
		Time    time.Time `json:"time"`
		Type    string    `json:"type"`
		Data    Payload   `json:"data"`
	}{e.Session, e.Seq, e.Time, e.Data.Type(), e.Data})
}

func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

func encodeEvent(e Event) (Record, error) {
	data, err := marshal(storedEvent[Payload]{formatVersion, e.Data.Type(), e.Time, e.Data})
	return Record{Seq: e.Seq, Data: data}, err
}

func decodeEvent(id string, r Record) (Event, error) {
	var stored storedEvent[json.RawMessage]
	err := json.Unmarshal(r.Data, &stored)
	if stored.Version > formatVersion {
		return Event{}, errorf(ErrTooNew, "session %s: event %d has format %d; this version reads up to %d", id, r.Seq, stored.Version, formatVersion)
	}
	if err != nil || stored.Version < 1 {
		return Event{}, errorf(ErrCorrupt, "session %s: event %d is malformed", id, r.Seq)
	}
	for _, kind := range logged {
		if kind.Type() == stored.Type {
			data := reflect.New(reflect.TypeOf(kind).Elem()).Interface().(Payload)
			if err := json.Unmarshal(stored.Data, data); err != nil {
				return Event{}, errorf(ErrCorrupt, "session %s: event %d is malformed: %w", id, r.Seq, err)
			}
			return Event{Session: id, Seq: r.Seq, Time: stored.Time, Data: data}, nil
		}
	}
	return Event{}, errorf(ErrTooNew, "session %s: event %d has the unknown type %q", id, r.Seq, stored.Type)
}
