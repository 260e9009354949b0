package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/datafile"
)

// noteWeaker logs what a jail gives up, and returns a notice if the user has never had it.
func (s *Session) noteWeaker() (notices []string) {
	layers := s.jail().Layers()
	lost, _ := layers.Weaker()
	if len(lost) == 0 {
		return nil
	}
	s.weaker.Do(func() {
		what := strings.Join(lost, "; ")
		_ = s.record(audit.Event{Type: audit.Weaker, Reason: layers.WeakerFor()}) // a failure refuses the next command
		stamp := filepath.Join(s.Config.DataDir, "told", datafile.Name(what))
		if _, err := os.Stat(stamp); err != nil {
			_ = datafile.Replace(stamp, nil) // or it is said again
			notices = []string{fmt.Sprintf("the jail is weaker here, since %s: %s. This is said once. `ua doctor` has the remedy, and sandbox.allow_weaker = false refuses to run so.", layers.WeakerFor(), what)}
		}
	})
	return notices
}
