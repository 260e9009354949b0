package wire

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// A message is its fields in order: numbers as varints, strings and slices
// behind their length. Both ends are the same binary, so it needs no version.
// JSON would mangle arguments that are not UTF-8. Gob is not hardened against
// a hostile peer, and compiling its types costs each process half a millisecond.

var errMalformed = errors.New("malformed message")

// maxElements keeps a frame of empty strings from taking 16 times its size.
const maxElements = 1 << 20

func encode(b []byte, v reflect.Value) []byte {
	switch {
	case v.CanInt():
		return binary.AppendUvarint(b, uint64(v.Int()))
	case v.CanUint():
		return binary.AppendUvarint(b, v.Uint())
	}
	switch v.Kind() {
	case reflect.Bool:
		if v.Bool() {
			return append(b, 1)
		}
		return append(b, 0)
	case reflect.String:
		return append(binary.AppendUvarint(b, uint64(v.Len())), v.String()...)
	case reflect.Slice:
		b = binary.AppendUvarint(b, uint64(v.Len()))
		for i := range v.Len() {
			b = encode(b, v.Index(i))
		}
	default:
		for i := range v.NumField() {
			b = encode(b, v.Field(i))
		}
	}
	return b
}

// decode fills v from the front of b and returns the rest.
func decode(b []byte, v reflect.Value) (_ []byte, err error) {
	if v.Kind() == reflect.Struct {
		for i := 0; i < v.NumField() && err == nil; i++ {
			b, err = decode(b, v.Field(i))
		}
		return b, err
	}
	n, size := binary.Uvarint(b)
	if size <= 0 {
		return nil, errMalformed
	}
	switch b = b[size:]; {
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(n)
	case v.Kind() == reflect.Bool:
		v.SetBool(n != 0)
	case n > uint64(len(b)):
		return nil, errMalformed
	case v.Kind() == reflect.String:
		v.SetString(string(b[:n]))
		b = b[n:]
	case n > maxElements:
		return nil, errMalformed
	case n > 0:
		v.Set(reflect.MakeSlice(v.Type(), int(n), int(n)))
		for i := 0; i < v.Len() && err == nil; i++ {
			b, err = decode(b, v.Index(i))
		}
	}
	return b, err
}
