package inbox

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/question"
)

func refuse(t *testing.T, in Inbox, key Key) {
	t.Helper()
	if _, err := in.Ask(t.Context(), Query{Key: key}, func() {}); !errors.Is(err, ErrUnheard) {
		t.Fatal(err)
	}
}

func TestAnAnswerAndAYesCountOnce(t *testing.T) {
	in, key := In(t.TempDir()), KeyOf("a")
	refuse(t, in, key)
	queries, _ := in.Queries()
	for what, try := range []func() bool{
		func() bool { _, err := in.Answer(queries[0], Reply{Answer: question.Yes}); return err == nil },
		func() bool { return in.Use(Query{Key: key}) == Once },
	} {
		var won atomic.Int32
		var all sync.WaitGroup
		for range 20 {
			all.Go(func() {
				if try() {
					won.Add(1)
				}
			})
		}
		if all.Wait(); won.Load() != 1 {
			t.Errorf("step %d succeeded %d times", what, won.Load())
		}
	}
}

func TestSilenceLeavesTheQuestion(t *testing.T) {
	in := In(t.TempDir())
	listening, err := in.Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer listening.Close()
	reply, err := in.Ask(t.Context(), Query{Key: KeyOf("a"), Question: question.Question{Timeout: time.Millisecond}}, func() { t.Error("summoned") })
	if queries, _ := in.Queries(); err != nil || reply.Answer != question.Silence || len(queries) != 1 || queries[0].Waiting {
		t.Errorf("got %v, %v and %+v", reply, err, queries)
	}
}

func TestOnlyTheNewestRefusalsAreKept(t *testing.T) {
	in := In(t.TempDir())
	for i := range maxRefused + 5 {
		refuse(t, in, KeyOf(fmt.Sprint(i)))
	}
	if files, _ := os.ReadDir(in.questions); len(files) != maxRefused {
		t.Errorf("%d files", len(files))
	}
	if queries, _ := in.Queries(); queries[maxRefused-1].Key != KeyOf("5") {
		t.Error("the oldest that is left is not the sixth")
	}
}

// These are as version 1 stores them, and must open in every later one.
func TestStoredApprovals(t *testing.T) {
	in, launch := In(t.TempDir()), "8664c6bc9acb5d020e258e4aac4c4229ed55f1a594c82d9e7cb9160fed80104b"
	for key, text := range map[string]string{
		"a":    `{"v":1,"key":"a","scope":"always","given":"2026-01-01T00:00:00Z","workspace":"/w","dir":"/w","command":"rm a"}`,
		"b":    `{"v":1,"key":"b","scope":"once","given":"2026-01-01T00:00:00Z","workspace":"/w"}`,
		"c":    `{"v":2,"key":"c","scope":"always"}`,
		launch: `{"v":1,"key":"` + launch + `","scope":"launch","given":"2026-01-01T00:00:00Z","workspace":"/w","classes":["write"]}`,
	} {
		if err := errors.Join(os.MkdirAll(in.approvals, 0o700), os.WriteFile(in.pathOf(Key(key)), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for key, want := range map[Key]Scope{"a": Always, "b": "", "c": ""} {
		if got := in.Use(Query{Key: key}); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
	if classes, err := in.Classes("/w"); len(classes) != 1 || classes[0] != guard.Write {
		t.Errorf("classes: %v, %v", classes, err)
	}
	if approvals, err := in.Approvals(); len(approvals) != 2 || err == nil || !strings.Contains(err.Error(), "c.json is damaged, or from a later version") {
		t.Errorf("listed: %v, %v", approvals, err)
	}
}
