package logview

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/linefile"
)

// Total is the tokens of one day, run and model, as far as those are told apart.
type Total struct {
	Day       string `json:"day,omitempty"`
	Run       string `json:"run,omitempty"`
	Source    string `json:"source,omitempty"`
	Model     string `json:"model,omitempty"`
	Requests  int64  `json:"requests"`
	Input     int64  `json:"input_tokens"` // with the cached ones
	Cached    int64  `json:"cached_tokens"`
	Output    int64  `json:"output_tokens"`
	Estimated bool   `json:"estimated"`
}

// Add adds more's counts.
func (t *Total) Add(more Total) {
	t.Requests, t.Input, t.Cached, t.Output = t.Requests+more.Requests, t.Input+more.Input, t.Cached+more.Cached, t.Output+more.Output
	t.Estimated = t.Estimated || more.Estimated
}

// Usage totals the replies that pass a filter by some of "day", "run" and "model", in the order of the log.
func Usage(path string, f Filter, by []string) (totals []Total, err error) {
	file, size, err := openLog(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if f.Types = []string{audit.LLMResponse}; f.Session == LastSession {
		err = linefile.EachBackward(file, size, func(line []byte, _ int64) bool {
			if e, _ := f.pick(line); e != nil {
				f.Session = e.Session
			}
			return f.Session == LastSession
		})
	}
	places := map[Total]int{}
	err = cmp.Or(err, linefile.Each(file, 0, size, func(line []byte) error {
		e, _ := f.pick(line)
		if e == nil || e.InputTokens+e.OutputTokens == 0 {
			return nil
		}
		var key Total
		if slices.Contains(by, "day") {
			key.Day = e.Time.Local().Format(time.DateOnly)
		}
		if slices.Contains(by, "run") {
			key.Run, key.Source = e.Session, e.Source
		}
		if slices.Contains(by, "model") {
			key.Model = e.Model
		}
		if _, known := places[key]; !known {
			places[key], totals = len(totals), append(totals, key)
		}
		totals[places[key]].Add(Total{Requests: 1, Input: e.InputTokens, Cached: e.CachedTokens, Output: e.OutputTokens, Estimated: e.Estimated})
		return nil
	}))
	return totals, err
}
