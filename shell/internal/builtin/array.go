package builtin

import (
	"slices"

	"mvdan.cc/sh/v3/expand"
)

// array is an indexed array. Its slices may be shared with subshells, so they
// are never changed.
type array struct {
	values  []string
	indexes []int // nil if they count up from 0
}

// arrayOf views a variable as an array, in which a string is element 0.
func arrayOf(vr expand.Variable) array {
	switch {
	case vr.Kind == expand.Indexed:
		return array{vr.List, vr.Indexes}
	case vr.Kind == expand.String && vr.Set:
		return array{values: []string{vr.Str}}
	}
	return array{}
}

// in returns a variable that holds the array and has the attributes of vr.
func (a array) in(vr expand.Variable) expand.Variable {
	if a.values == nil {
		a.values = []string{}
	}
	vr.Kind, vr.Str, vr.List, vr.Indexes = expand.Indexed, "", a.values, a.indexes
	return vr
}

// end is one more than the last index.
func (a array) end() int {
	if len(a.indexes) == 0 {
		return len(a.values)
	}
	return a.indexes[len(a.indexes)-1] + 1
}

// position counts the elements before an index.
func (a array) position(index int) int {
	if a.indexes == nil {
		return min(index, len(a.values))
	}
	n, _ := slices.BinarySearch(a.indexes, index)
	return n
}

// with returns a copy that has values at the indexes from first on.
func (a array) with(first int, values []string) array {
	from, to := a.position(first), a.position(first+len(values))
	b := array{values: slices.Concat(a.values[:from], values, a.values[to:])}
	if len(values) == 0 || a.indexes == nil && from == first {
		b.indexes = a.indexes
		return b
	}
	if a.indexes == nil {
		a.indexes = sequence(0, len(a.values))
	}
	b.indexes = slices.Concat(a.indexes[:from], sequence(first, len(values)), a.indexes[to:])
	if b.end() == len(b.values) {
		b.indexes = nil
	}
	return b
}

func sequence(first, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
