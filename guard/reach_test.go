package guard_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/unixagent/ua/guard"
)

func TestReach(t *testing.T) {
	for _, c := range []struct {
		name    string
		holds   func(guard.Reach) bool
		yes, no string
	}{
		{"fetches", func(r guard.Reach) bool { return r.Fetches },
			"npm ci; npx tsc; timeout 9 cargo test; python3 -m pip install a; uv run a; go build; mvn test; bundle install",
			"make; pytest; gcc a.c; python3 a.py; git fetch"},
		{"only reads", func(r guard.Reach) bool { return r.OnlyReads },
			"git fetch --all; git -C a fetch origin main; git ls-remote; gh pr view 1; gh run list -R a/b; gh api user -q .env; gh api -X GET search -f q=a; gh api graphql -f query=a",
			"git pull; git fetch a b:c; git fetch --upload-pack=a; git -c a.b=c fetch; gh pr merge; gh api a -f b=c; gh api -XDELETE a; gh api graphql -f query=mutation; " +
				"gh api graphql -F query=@a; gh api a -H X-HTTP-Method-Override:PUT; gh auth token; gh extension list; gh pr view $a; gh label -d list create a; gh -b pr label list; gh api -XPOST a -p -XGET"},
		{"port", func(r guard.Reach) bool { return r.Port == "2" }, "ssh -p 2 a; ssh -o Port=2 a; ssh ssh://a:2; scp b scp://a:2/c", "ssh a; scp -p a b:2"},
		{"plain", func(r guard.Reach) bool { return r.Plain },
			"git push -u origin a; git -c user.name=a commit; gh pr create; gh auth status; ssh -p 2 a b; scp a b:; rsync -a a b:",
			"git --git-dir=a push; git clone -c a.b=c d; git clone --template=a b; git rebase -x a; gh auth status -t; gh mine; gh api a --jq '.a|env.B'; gh repo clone a -- -u b; " +
				"ssh -A a; ssh -o ForwardAgent=yes a; ssh -F a b; scp -S a b c:; rsync -e a b c:"},
	} {
		for i, scripts := range []string{c.yes, c.no} {
			for script := range strings.SplitSeq(scripts, "; ") {
				v, err := guard.JudgeScript(script, guard.Facts{Dir: "/w", Workspace: "/w"})
				if err != nil || slices.ContainsFunc(v.Commands[:min(2, len(v.Commands))], func(p guard.Command) bool { return c.holds(p.Reach) && (i == 0 || p.Text == script) }) != (i == 0) {
					t.Errorf("%s: %s is wrong: %+v, %v", script, c.name, v, err)
				}
			}
		}
	}
}
