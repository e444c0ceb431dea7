package holder

import (
	"bufio"
	"encoding/binary"
	"io"
	"net/netip"
	"reflect"
)

// Messages are written field by field, with no names, since both ends are the
// same executable. A number is a varint, a string, list or map starts with its
// length, and a pointer with whether it is set.
//
// JSON would damage paths and variables that are not UTF-8, and encoding/gob
// would add 300 KB to every host.

var addressType = reflect.TypeFor[netip.AddrPort]()

// Encode returns the bytes of a struct.
func Encode(value any) []byte { return appendValue(nil, reflect.ValueOf(value)) }

// Decode reads what Encode returned into a pointer to a zero struct.
func Decode(in *bufio.Reader, pointer any) error {
	d := decoder{in: in}
	d.read(reflect.ValueOf(pointer).Elem())
	return d.err
}

// appendValue encodes v. It panics for a kind that no message has had so far.
func appendValue(out []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case v.Type() == addressType:
		text, _ := v.Interface().(netip.AddrPort).MarshalText() // it cannot fail
		return appendString(out, string(text))
	case v.CanInt():
		return binary.AppendUvarint(out, uint64(v.Int()))
	case v.CanUint():
		return binary.AppendUvarint(out, v.Uint())
	case kind == reflect.Bool:
		return appendBool(out, v.Bool())
	case kind == reflect.String:
		return appendString(out, v.String())
	case kind == reflect.Pointer:
		out = appendBool(out, !v.IsNil())
		if !v.IsNil() {
			out = appendValue(out, v.Elem())
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			out = appendValue(out, v.Field(i))
		}
	case kind == reflect.Slice:
		out = binary.AppendUvarint(out, uint64(v.Len()))
		for i := range v.Len() {
			out = appendValue(out, v.Index(i))
		}
	case kind == reflect.Map:
		out = binary.AppendUvarint(out, uint64(v.Len()))
		for entry := v.MapRange(); entry.Next(); {
			out = appendValue(out, entry.Key())
			out = appendValue(out, entry.Value())
		}
	default:
		panic("holder: cannot encode " + v.Type().String())
	}
	return out
}

//go:noinline
func appendBool(out []byte, b bool) []byte {
	if b {
		return append(out, 1)
	}
	return append(out, 0)
}

//go:noinline
func appendString(out []byte, s string) []byte {
	out = binary.AppendUvarint(out, uint64(len(s)))
	return append(out, s...)
}

// A decoder reads what appendValue wrote. After the first error it reads
// nothing more. It takes memory for bytes that came, never for a stated length.
type decoder struct {
	in  *bufio.Reader
	err error
}

// read fills v, which must be zero.
func (d *decoder) read(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == addressType:
		text := d.bytes()
		if d.err == nil {
			d.err = v.Addr().Interface().(*netip.AddrPort).UnmarshalText(text)
		}
	case v.CanInt():
		v.SetInt(int64(d.number()))
	case v.CanUint():
		v.SetUint(d.number())
	case kind == reflect.Bool:
		v.SetBool(d.number() != 0)
	case kind == reflect.String:
		v.SetString(string(d.bytes()))
	case kind == reflect.Pointer:
		if d.number() != 0 {
			v.Set(d.value(v.Type().Elem()).Addr())
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			d.read(v.Field(i))
		}
	case kind == reflect.Slice:
		for left := d.number(); left > 0 && d.err == nil; left-- {
			v.Set(reflect.Append(v, d.value(v.Type().Elem())))
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for left := d.number(); left > 0 && d.err == nil; left-- {
			key := d.value(v.Type().Key())
			v.SetMapIndex(key, d.value(v.Type().Elem()))
		}
	}
}

func (d *decoder) value(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	d.read(v)
	return v
}

func (d *decoder) number() uint64 {
	if d.err != nil {
		return 0
	}
	var n uint64
	n, d.err = binary.ReadUvarint(d.in)
	return n
}

func (d *decoder) bytes() []byte {
	length := d.number()
	if d.err != nil || length == 0 {
		return nil
	}
	var data []byte
	data, d.err = io.ReadAll(io.LimitReader(d.in, int64(length)))
	if d.err == nil && uint64(len(data)) < length {
		d.err = io.ErrUnexpectedEOF
	}
	return data
}
