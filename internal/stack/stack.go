// Package stack spares a short-lived process the stepwise growth of a goroutine's stack.
// Each step walks every frame, which faults in the binary's tables for those functions.
package stack

// Reserve grows the calling goroutine's stack to what a simple command needs. Call it while that is shallow.
func Reserve() { _ = occupy(0) }

//go:noinline
func occupy(i int) byte {
	var frame [24 << 10]byte
	return frame[i]
}
