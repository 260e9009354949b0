package question

import (
	"strings"
	"testing"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/terminal/terminaltest"
)

func TestAlways(t *testing.T) {
	for _, c := range []struct {
		class        guard.Class
		lasting      bool
		keys, answer string
	}{
		{guard.Write, true, "a", "always"},
		{guard.Write, false, "an", "skip"},
		{guard.Privileged, true, "a\r", "skip"},
	} {
		q := about(c.class, "program")
		q.Lasting = c.lasting
		u := terminaltest.New(t)
		u.Start(asker(t, q))
		u.Expect("[q] quit")
		if offered := strings.Contains(u.Shown(), "[a] always, in this shell"); offered != (c.answer == "always") {
			t.Errorf("%+v: shown %q", c, u.Shown())
		}
		u.Type(c.keys)
		expectResult(t, u, c.answer)
	}
}
