package supervisor

import (
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/wrapper"
	"github.com/unixagent/ua/jail"
)

// onlyReads foresees, before there is a jail, that a script will write no cache.
func (s *Session) onlyReads(script Script) bool {
	if script.Text == nil {
		return false
	}
	text := *script.Text
	if call, ok := wrapper.Unwrap(text, wrapper.Host{Snapshot: func(string) string { return "" }}); ok {
		text = call.Command
	}
	files, err := jail.HostFiles()
	if err != nil {
		return false
	}
	v, err := guard.JudgeScript(text, facts(s.Config, files, s.workspace, jail.ScratchDirs(), place{dir: s.dir, path: environ.Get(s.env, "PATH")}))
	return err == nil && v.Class == guard.ReadOnly
}
