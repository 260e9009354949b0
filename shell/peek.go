package shell

import (
	"reflect"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// These are the only two looks at what the interpreter does not export. Every
// test of the shell fails if a new version renames either field.

var peeked = sync.OnceValues(func() (runner, variables int) {
	r, _ := reflect.TypeFor[interp.HandlerContext]().FieldByName("runner")
	v, _ := reflect.TypeFor[interp.Runner]().FieldByName("writeEnv")
	return r.Index[0], v.Index[0]
})

// runnerOf returns the shell or subshell that called a handler.
func runnerOf(hc *interp.HandlerContext) *interp.Runner {
	index, _ := peeked()
	return (*interp.Runner)(reflect.ValueOf(hc).Elem().Field(index).UnsafePointer())
}

// variablesOf returns a shell's variables as they are now, for changing. A
// handler is given only a copy.
func variablesOf(r *interp.Runner) variables {
	_, index := peeked()
	field := reflect.ValueOf(r).Elem().Field(index)
	return variables{reflect.NewAt(field.Type().Elem(), field.UnsafePointer()).Interface().(expand.WriteEnviron)}
}
