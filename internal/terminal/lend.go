package terminal

import (
	"context"
	"os"
)

// Lend hands the terminal, in its own modes, to a program that the user trusts.
// Until it is given back, the jail can neither draw nor read keys.
func (t *Terminal) Lend(ctx context.Context) (tty *os.File, giveBack func(), err error) {
	if tty, err = os.OpenFile("/dev/tty", os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	d, err := t.Dialog(ctx, 0)
	if err != nil {
		tty.Close()
		return nil, nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.restore()
	return tty, func() {
		tty.Close()
		d.Close()
	}, nil
}
