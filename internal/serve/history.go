package serve

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/linefile"
)

const maxRecent = 200

// decision is a question that has ended.
type decision struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	State    string    `json:"state"`
	Command  string    `json:"command"`
	Class    string    `json:"class"`
	Host     string    `json:"host"`
	Dir      string    `json:"dir"`
	Approver string    `json:"approver,omitempty"`
	Name     string    `json:"approver_name,omitempty"`
	Proof    string    `json:"proof,omitempty"`
}

// remember takes a decision from its line of the log. It needs the desk held.
func (s *server) remember(e audit.Event) {
	const enough = 2000
	command, _ := s.redact(e.Command)
	if short := []rune(command); len(short) > enough {
		command = string(short[:enough]) + "…"
	}
	recent := s.desk.recent
	s.desk.recent = append(recent[max(0, len(recent)-maxRecent+1):], decision{e.Question, e.Time, e.Verdict, command, e.RiskLevel, e.Host, e.Dir, e.Approver, e.ApproverName, e.Proof})
}

// recall finds an earlier server's decisions near the end of the log.
func (s *server) recall(path string) {
	const nearEnd = 32 << 20
	log, err := os.Open(path)
	if err != nil {
		return
	}
	defer log.Close()
	var events []audit.Event
	if info, err := log.Stat(); err == nil {
		_ = linefile.EachBackward(log, info.Size(), func(line []byte, offset int64) bool { // the history is only shorter
			var e audit.Event
			if bytes.Contains(line, []byte(`"type":"answered"`)) && json.Unmarshal(line, &e) == nil && e.AskedBy != "" {
				events = append(events, e)
			}
			return len(events) < maxRecent && info.Size()-offset < nearEnd
		})
	}
	for _, e := range slices.Backward(events) {
		s.remember(e)
	}
}

func (s *server) history(*request) (any, error) {
	s.desk.mu.Lock()
	defer s.desk.mu.Unlock()
	recent := slices.Clone(s.desk.recent)
	slices.Reverse(recent)
	return map[string]any{"decisions": recent}, nil
}
