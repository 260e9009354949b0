package inbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unixagent/ua/internal/question"
)

// maxRefused bounds the refused questions that are kept.
const maxRefused = 100

// Query is a question in the inbox.
type Query struct {
	V         int `json:"v"`
	Key       Key
	Asked     time.Time
	Source    string
	Workspace string
	Run       string
	Question  question.Question
	// Command is the question's scripts without their secrets, for an approval to keep.
	Command string
	// Subject, if it is set, takes the place of Key in an approval that lasts, and About that of Command.
	Subject Key
	About   string
	// Earlier are the questions of the same script that got a yes before this
	// one. A retry needs them again.
	Earlier []Key

	// Waiting tells that its command can still run. Otherwise it was refused.
	Waiting bool `json:"-"`
	path    string
}

// Reply is an answer, with the scripts of an Edit.
type Reply struct {
	V      int `json:"v"`
	Answer question.Answer
	Edited []string
}

// ErrUnheard tells that nobody listens.
var ErrUnheard = errors.New("nobody listens")

func (q Query) replyPath() string { return strings.TrimSuffix(q.path, ".json") + ".reply" }

// Ask posts a question and waits while somebody listens, for at most its
// timeout. If nobody does, it calls summon first. A question that got no answer
// stays, to be approved afterwards.
func (in Inbox) Ask(ctx context.Context, q Query, summon func()) (reply Reply, err error) {
	q.V, q.Asked = formatVersion, time.Now()
	f, err := stage(in.questions, q)
	if err != nil {
		return reply, err
	}
	defer f.Close()
	q.path = strings.TrimSuffix(f.Name(), ".new") + ".json"
	if err := errors.Join(hold(f), os.Rename(f.Name(), q.path)); err != nil {
		return reply, err
	}
	defer os.Remove(q.replyPath())
	if !in.Heard() {
		summon()
	}
	for {
		heard := in.Heard() // first, since a listener may answer and leave
		if load(q.replyPath(), &reply) == nil {
			return reply, os.Remove(q.path)
		}
		if err = ctx.Err(); err == nil && !heard {
			err = ErrUnheard
		}
		if err != nil || q.Question.Timeout > 0 && time.Since(q.Asked) > q.Question.Timeout {
			// Under its key, so that a command that is tried again and again is there once.
			if failure := os.Rename(q.path, filepath.Join(in.questions, string(q.Key)+".json")); failure != nil {
				return reply, failure
			}
			_, _ = in.Queries() // it drops the old ones
			return reply, err
		}
		time.Sleep(Tick)
	}
}

// Queries returns the unanswered questions: first those that wait, oldest
// first, and then the refused ones, newest first.
func (in Inbox) Queries() (queries []Query, err error) {
	paths, err := records(in.questions)
	for _, path := range paths {
		q := Query{path: path}
		if failure := load(path, &q); failure != nil {
			err = errors.Join(err, unlessGone(failure))
			continue
		}
		q.Waiting = isHeld(path) && !strings.Contains(path, string(q.Key))
		if _, unanswered := os.Lstat(q.replyPath()); !q.Waiting && (unanswered == nil || time.Since(q.Asked) > Lifetime) {
			q.drop()
		} else if unanswered != nil {
			queries = append(queries, q)
		}
	}
	slices.SortFunc(queries, func(a, b Query) int {
		switch {
		case a.Waiting && b.Waiting:
			return a.Asked.Compare(b.Asked)
		case a.Waiting:
			return -1
		case b.Waiting:
			return 1
		}
		return b.Asked.Compare(a.Asked)
	})
	for len(queries) > maxRefused && !queries[len(queries)-1].Waiting {
		queries[len(queries)-1].drop()
		queries = queries[:len(queries)-1]
	}
	return queries, err
}

func (q Query) drop() { _, _ = os.Remove(q.path), os.Remove(q.replyPath()) } // another process may have

// Is tells whether two listings show the same question.
func (q Query) Is(other Query) bool { return q.Key == other.Key && q.Asked.Equal(other.Asked) }

// scopes has the answers that approve.
var scopes = map[question.Answer]Scope{question.Yes: Once, question.ThisRun: ThisRun, question.Always: Always}

// ErrAnswered tells that another listener was first.
var ErrAnswered = errors.New("it has been answered already")

// Answer answers a question, and tells whether its command was still waiting.
// If it was not, a yes is kept for the retry.
func (in Inbox) Answer(q Query, reply Reply) (waiting bool, err error) {
	scope := scopes[reply.Answer]
	if scope == ThisRun || scope == Always {
		if err := in.grant(q, scope); err != nil {
			return false, err
		}
	}
	if q.Waiting {
		if waiting, err = in.deliver(q, reply); waiting || err != nil {
			return waiting, err
		}
	}
	refused := os.Remove(filepath.Join(in.questions, string(q.Key)+".json"))
	if refused != nil && os.Remove(q.path) != nil {
		return false, ErrAnswered
	}
	if scope == Once {
		err = in.grant(q, Once)
	}
	for _, key := range q.Earlier {
		if q.Key = key; scope != "" {
			err = errors.Join(err, in.grant(q, Once))
		}
	}
	return false, err
}

// deliver hands a reply to a supervisor, unless that has just stopped waiting.
func (in Inbox) deliver(q Query, reply Reply) (taken bool, err error) {
	reply.V = formatVersion
	f, err := stage(in.questions, reply)
	if err != nil {
		return false, err
	}
	defer os.Remove(f.Name())
	if f.Close(); !isHeld(q.path) {
		return false, nil
	}
	if err := os.Link(f.Name(), q.replyPath()); errors.Is(err, fs.ErrExist) {
		return false, ErrAnswered
	} else if err != nil {
		return false, err
	}
	// A supervisor that is stopped finds the reply when it goes on.
	for deadline := time.Now().Add(time.Second); isHeld(q.path) && time.Now().Before(deadline); {
		time.Sleep(Tick / 5)
	}
	var refused Query
	return load(filepath.Join(in.questions, string(q.Key)+".json"), &refused) != nil || !refused.Is(q), nil
}
