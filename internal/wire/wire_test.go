package wire

import (
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
)

func pair(t *testing.T) (a, b *Conn) {
	a, peer, err := Pair()
	if err == nil {
		b, err = New(peer)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close(); b.Close() })
	return a, b
}

func TestMessagesArriveByteForByteWithTheirFiles(t *testing.T) {
	a, b := pair(t)
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	sent := []Request{
		{Op: MayRun, ID: 1 << 40, Args: []string{"\xff\x00", ""}, Status: -1, Truncate: true},
		{Op: MayEval, Text: strings.Repeat("x", 4<<20)},
	}
	go func() {
		_ = a.Send(sent[0], to)
		to.Close()
		_ = a.Send(sent[1])
	}()
	for i, want := range sent {
		var got Request
		files, err := b.Receive(&got)
		if err != nil || !reflect.DeepEqual(got, want) || len(files) != 1-i {
			t.Fatalf("message %d: %.200v, %d files, %v", i, got, len(files), err)
		}
		for _, f := range files {
			_, _ = f.WriteString("passed")
		}
		CloseAll(files)
	}
	if text, _ := io.ReadAll(from); string(text) != "passed" {
		t.Errorf("through the passed pipe: %q", text)
	}
}

func TestOversizedFramesAreRefused(t *testing.T) {
	a, b := pair(t)
	if err := a.Send(Request{Text: strings.Repeat("x", maxFrame)}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("Send: %v", err)
	}
	_, _ = a.sock.Write([]byte{0xff, 0xff, 0xff, 0xff})
	if _, err := b.Receive(new(Request)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("Receive: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	whole := encode(nil, reflect.ValueOf(Request{Op: MayRun, Args: []string{"a", "b"}, Text: "text"}))
	for i := range len(whole) + 1 {
		f.Add(whole[:i])
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		var first, second Request
		if _, err := decode(frame, reflect.ValueOf(&first).Elem()); err != nil {
			return
		}
		rest, err := decode(encode(nil, reflect.ValueOf(first)), reflect.ValueOf(&second).Elem())
		if err != nil || len(rest) > 0 || !reflect.DeepEqual(first, second) {
			t.Errorf("%v came back as %v (%v)", first, second, err)
		}
	})
}
