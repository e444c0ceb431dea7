package filestore

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/jinn/jinn/session"
)

// formatVersion is the version of a session's folder and of its lines.
const formatVersion = 1

// appendLine frames a record as one line of JSON with a checksum:
//
//	{"v":1,"seq":7,"crc":"0a1b2c3d","data":{…}}
func appendLine(out []byte, r session.Record) []byte {
	out = fmt.Appendf(out, `{"v":%d,"seq":%d,"crc":"%08x","data":`, formatVersion, r.Seq, checksum(r.Seq, r.Data))
	return append(append(out, r.Data...), "}\n"...)
}

// checksum is the CRC-32 of data, started from seq so that it covers both.
func checksum(seq int64, data []byte) uint32 {
	return crc32.Update(uint32(seq), crc32.IEEETable, data)
}

// parseLine is the inverse of appendLine. The record shares the line's memory.
func parseLine(line []byte) (session.Record, error) {
	line = bytes.TrimRight(bytes.TrimPrefix(line, []byte("\ufeff")), "\r\n")
	if len(line) == 0 {
		return session.Record{}, fmt.Errorf("%w: a line is blank", session.ErrCorrupt)
	}
	version, rest := field(line, `{"v":`, 10)
	if version > formatVersion {
		return session.Record{}, fmt.Errorf("%w: format %d, and this version reads up to %d", session.ErrTooNew, version, formatVersion)
	}
	seq, rest := field(rest, `,"seq":`, 10)
	sum, rest := field(rest, `,"crc":"`, 16)
	data, opened := bytes.CutPrefix(rest, []byte(`","data":`))
	data, closed := bytes.CutSuffix(data, []byte("}"))
	if version != formatVersion || seq < 0 || !opened || !closed || sum != int64(checksum(seq, data)) {
		return session.Record{}, fmt.Errorf("%w: a record is malformed or fails its checksum", session.ErrCorrupt)
	}
	return session.Record{Seq: seq, Data: data}, nil
}

// field reads the number after prefix, or returns -1.
func field(text []byte, prefix string, base int) (value int64, rest []byte) {
	text, ok := bytes.CutPrefix(text, []byte(prefix))
	end := bytes.IndexAny(text, `,"`)
	if !ok || end < 0 {
		return -1, nil
	}
	value, err := strconv.ParseInt(string(text[:end]), base, 64)
	if err != nil {
		return -1, nil
	}
	return value, text[end:]
}
