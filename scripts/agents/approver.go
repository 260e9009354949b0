package main

import (
	"bytes"
	"context"
	"os"
	"time"

	"github.com/creack/pty"
)

// approver is a user at a second terminal, who says yes to one command.
type approver struct {
	terminal *os.File
	stop     context.CancelFunc
}

// approve starts `ua approve`, and returns once it listens. If it does not, the
// command is refused and its check fails.
func (s *session) approve(command string) *approver {
	ctx, stop := context.WithCancel(context.Background())
	terminal, err := pty.Start(s.command(ctx, s.ua, "approve"))
	if err != nil {
		stop()
		return nil
	}
	listening := make(chan struct{})
	go func() {
		defer close(listening)
		var screen []byte
		for buf := make([]byte, 4096); ; {
			n, err := terminal.Read(buf)
			if err != nil {
				return
			}
			switch screen = append(screen, buf[:n]...); {
			case bytes.Contains(screen, []byte("waiting for questions")):
				select {
				case listening <- struct{}{}:
				default:
				}
			case !bytes.Contains(screen, []byte("[q] quit")):
				continue
			case bytes.Contains(screen, []byte(command)):
				_, _ = terminal.WriteString("y") // the next read reports a failure
			default:
				_, _ = terminal.WriteString("n")
			}
			screen = nil
		}
	}()
	select {
	case <-listening:
	case <-time.After(10 * time.Second):
	}
	return &approver{terminal, stop}
}

func (a *approver) close() {
	if a != nil {
		a.stop()
		a.terminal.Close()
	}
}
