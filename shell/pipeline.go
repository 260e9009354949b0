package shell

import (
	"strconv"
	"strings"

	"github.com/unixagent/ua/shell/internal/dialect"
)

// pipeline gathers the statuses of stages, each of which runs in a subshell.
type pipeline struct {
	kinds    string
	statuses []string
}

func (sc *script) beginPipeline(kinds string) (id string) {
	sc.line.pinned.Add(int32(len(kinds) - strings.Count(kinds, dialect.Program)))
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.begun++
	id = strconv.Itoa(sc.begun)
	sc.pipelines[id] = &pipeline{kinds, make([]string, len(kinds))}
	return id
}

func (sc *script) endStage(id string, index, status int) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	p := sc.pipelines[id]
	if p.statuses[index] = strconv.Itoa(status); p.kinds[index:index+1] != dialect.Program {
		sc.line.pinned.Add(-1)
	}
}

func (sc *script) endPipeline(id string) (statuses []string) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	defer delete(sc.pipelines, id)
	return sc.pipelines[id].statuses
}
