package jail

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestLoopbackStreamsAreNotPaced(t *testing.T) {
	for _, kind := range []socketKind{gateSocket, streamSocket4} {
		files, err := newSocket(kind)
		if err != nil {
			t.Fatal(err)
		}
		name, err := unix.GetsockoptString(int(files[0].Fd()), unix.IPPROTO_TCP, unix.TCP_CONGESTION)
		if files[0].Close(); name != "reno" || err != nil {
			t.Errorf("socket %d has %q, %v", kind, name, err)
		}
	}
}
