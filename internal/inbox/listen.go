package inbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/terminal"
)

// pause parts a question that went away from the next, so that a key meant for
// the one does not answer the other.
const pause = 700 * time.Millisecond

// Listener puts the inbox's questions on a terminal.
type Listener struct {
	Inbox
	DataDir  string
	Terminal *terminal.Terminal
	// Say prints a line of ua's own.
	Say func(text string)
	// Popup has it show only the waiting questions, and end with the last.
	Popup bool
}

// Serve asks until the user quits.
func (l Listener) Serve() error {
	listening, err := l.Listen()
	if err != nil {
		return err
	}
	defer listening.Close()
	for idle, told := false, ""; ; {
		queries, err := l.Queries()
		if err != nil && err.Error() != told {
			told = err.Error()
			l.Say(told)
		}
		switch {
		case len(queries) > 0 && (queries[0].Waiting || !l.Popup):
			if quit, err := l.put(queries[0], len(queries)-1); quit || err != nil {
				return err
			}
			idle = false
		case l.Popup:
			return nil
		case !idle:
			idle = true
			l.Say("waiting for questions; Ctrl-C ends")
		default:
			time.Sleep(Tick)
		}
	}
}

// Shown returns a question as a listener asks it.
func (q Query) Shown() question.Question {
	shown := q.Question
	shown.Remote, shown.From, shown.Timeout = true, q.Source, 0
	if !q.Waiting && len(shown.Items) > 0 {
		shown.Single, shown.Items = true, slices.Clone(shown.Items)
		shown.Items[0].Notes = append(slices.Clip(shown.Items[0].Notes), fmt.Sprintf("it was refused at %s, with nobody to ask; a yes lets a retry run", q.Asked.Local().Format(time.TimeOnly)))
	}
	return shown
}

func (l Listener) put(q Query, others int) (quit bool, err error) {
	ctx, withdraw := context.WithCancel(context.Background())
	defer withdraw()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(Tick) {
			now, _ := l.Queries() // Serve reports it
			if i := slices.IndexFunc(now, q.Is); i < 0 || !now[i].Waiting && (q.Waiting || now[0].Waiting) {
				withdraw()
			}
		}
	}()
	if others > 0 {
		l.Say(fmt.Sprintf("%d more after this one", others))
	}
	answer, edited, err := question.Ask(ctx, l.Terminal, q.Shown())
	switch {
	case errors.Is(err, context.Canceled):
		l.Say("that question no longer waits, or another comes first")
		time.Sleep(pause)
		return false, nil
	case err != nil:
		return false, err
	case answer == question.Quit && !q.Waiting:
		return true, nil
	}
	if q.Question.OffersUndoable && answer != question.Silence {
		if err := allowance.StoreOf(l.DataDir, q.Workspace).SettleOffer(answer == question.Undoable); err != nil {
			l.Say(err.Error())
		}
	}
	if answer == question.Undoable {
		answer = question.Yes
	}
	if err := l.answer(q, Reply{Answer: answer, Edited: edited}); err != nil {
		l.Say(err.Error())
	}
	return answer == question.Quit, nil
}

func (l Listener) answer(q Query, reply Reply) error {
	waiting, err := l.Answer(q, reply)
	if err == nil && !waiting && scopes[reply.Answer] != "" {
		l.Say("approved; tell the agent to try it again")
	}
	return err
}

func (l Listener) find(id string) (Query, error) {
	queries, _ := l.Queries() // one that cannot be read has no id
	queries = slices.DeleteFunc(queries, func(q Query) bool { return q.Key.ID() != id })
	switch {
	case len(queries) == 0:
		return Query{}, fmt.Errorf("there is no question %q: it was answered, or is more than an hour old; `ua approve --list` shows the others", id)
	case slices.ContainsFunc(queries, func(q Query) bool { return q.Key != queries[0].Key }):
		return Query{}, fmt.Errorf("different questions have the id %s; answer them in `ua approve`", id)
	}
	return queries[0], nil
}

// Put asks one question.
func (l Listener) Put(id string) error {
	q, err := l.find(id)
	if err == nil {
		_, err = l.put(q, 0)
	}
	return err
}

// Decide answers one question without showing it.
func (l Listener) Decide(id string, answer question.Answer) error {
	q, err := l.find(id)
	if err != nil {
		return err
	}
	if q.Question.Sum && answer != question.Skip {
		return fmt.Errorf("the policy demands a sum for a yes to that (rule proof): run `ua approve %s` on a terminal", id)
	} else if (answer == question.ThisRun || answer == question.Always) && !q.Question.Lasting {
		return errors.New("it is privileged, writes a protected file or has a rule that asks every time, so it can only be approved with --once")
	}
	return l.answer(q, Reply{Answer: answer})
}
