package dialect

import (
	"strings"
	"testing"
)

// A script that is handed over loses its grants for each command.
var everyday = []string{
	`set -euo pipefail; main() { local n=${1:-3} i; for ((i = 0; i < n / 2; i++)); do echo "$i" >&2; done; }; main "$@"`,
	`set -u; bump() { count=$((count + 1)); }; count=0; bump`,
	`set -u; name="${NAME:-$USER}"; out="${2:-$1}"`,
	`set -u; : "${N:?}"; echo $((N + 1))`,
	`set -u; a=(); a+=("$1"); echo "${a[@]}" "${#a[@]}" "${a[-1]}" "${a[${#a[@]}-1]}" ${a[@]+"${a[@]}"}`,
	`IFS=$'\n\t'; for f in $(ls); do echo $f; done`,
	`while IFS=, read -r a b; do case $a in \#* | "") continue ;; [Yy]*) break ;; esac; done < f`,
	`tmp=$(mktemp -d); trap 'rm -rf "$tmp"' EXIT; trap "rm $tmp/x" INT`,
	`f() { local file="$1" out="${2:-file.txt}"; }; export A=1 B="$PATH"`,
	`f() { local -r c=1; }; g() { local -r c=2; }; readonly A=1`,
	`x="${x#"${x%%[![:space:]]*}"}"; echo "${x//[^a-z_-]/}" "${x^^}" "${x:0:-1}" "${@:2}" "${@: -1}" "${!n}"`,
	`[[ $? -eq 0 && $v =~ ^v([0-9]+)$ ]] && echo "${BASH_REMATCH[1]}"`,
	`cp f{,.bak} a.{c,h} *.* .*rc [0-9]*.txt "$dir"/*; mkdir -p {a,b}/{1..3}`,
	"cat > f <<EOF\n$HOME $(date) $((n / 2)) ${x:-y}\nEOF",
	`server > log 2>&1 & pid=$!; kill $pid; wait $pid`,
	`cmd="ls -l"; eval "$cmd"; $cmd; run() { "$@"; }; run docker export x; eval "$(ssh-agent -s)"`,
	`try() { eval "$1"; }; say() { echo "$1"; }; try 'make test'; say "it's done"`,
	`echo 'export A=1' >> rc; set -a; source rc; set +a; f() { :; }`,
	`declare -A m=([a]=1); echo "${m[a]}"; unset "m[$k]"`,
	`die() { echo "$1" >&2; exit "${2:-1}"; }; die "no file" 2`,
	`diff <(sort a) <(sort b) > "$dir/user@host"; mapfile -t lines < <(ls)`,
	`export LC_ALL=C; echo "✓ ${f%.c}"`,
}

var withGap = []struct{ script, gap string }{
	{`set -x`, "`set -x`"},
	{`exec 3> f`, beyond},
	{`[ -t 5 ]`, beyond},
	{`IFS=:; echo $PATH`, OddIFS},
	{`declare -i n`, "`declare -i`"},
	{`local a=1`, "outside a function"},
	{`f() { local a=1 b=$((a + 1)); }`, "earlier"},
	{`readonly a=1; a=2`, "read-only"},
	{`f() { echo "${m[@]}"; }; declare -A m`, "order"},
	{`set -u; echo $((n + 1))`, "may be unset"},
	{`echo $SECONDS`, "SECONDS"},
	{`n=FUNCNAME; echo ${!n}`, "`${!n}`"},
	{`text='declare -i n'; eval "$text"`, "`declare -i`"},
	{`for c in 'set -x' :; do eval "$c"; done`, "`set -x`"},
	{`echo 'set -x' > rc; . ./rc`, "`set -x`"},
	{"cat > rc <<'EOF'\nset -x\nEOF\nsource rc", "`set -x`"},
	{`run() { "$@"; }; run export A=1`, "in a variable"},
	{`p='@(a|b)'; case a in $p) ;; esac`, "pattern"},
	{`for d in */; do ls "$d"/*; done`, "`//`"},
	{`ls .*/*`, "hidden"},
	{`n=1+2; echo $(("$n" * 3))`, "part of an expression"},
	{`[[ $? == 1 || $? == 2 ]]`, "`$?`"},
	{`for i in 1; do (break); done`, "`break`"},
	{`{ sleep 1; } & echo $!`, "job"},
}

func TestEverydayScriptsHaveNoGap(t *testing.T) {
	for _, text := range everyday {
		script := Parse(text, "")
		if gap := script.Gap(State{}); gap != "" || script.Err != nil {
			t.Errorf("%s\ngap %q, error %v", text, gap, script.Err)
		}
	}
}

func TestGapsAreNamed(t *testing.T) {
	for _, c := range withGap {
		if gap := Parse(c.script, "").Gap(State{}); !strings.Contains(gap, c.gap) {
			t.Errorf("%s\ngap %q, want one with %q", c.script, gap, c.gap)
		}
	}
}

func TestGapDependsOnState(t *testing.T) {
	source := func(name string) (string, bool) { return "set -x; . " + name, name == "rc" }
	for _, c := range []struct {
		script string
		state  State
		hasGap bool
	}{
		{`echo $((n))`, State{}, false},
		{`echo $((n))`, State{Options: []string{"nounset"}}, true},
		{`trap : EXIT`, State{Subshell: true}, true},
		{`f() { set -x; }`, State{Running: true}, false},
		{`. rc`, State{Source: source}, true},
		{`. other`, State{Source: source}, false},
		{`f`, State{Function: func(string) (bool, string) { return true, "a gap" }}, true},
	} {
		if gap := Parse(c.script, "").Gap(c.state); (gap != "") != c.hasGap {
			t.Errorf("%s with %+v: gap %q", c.script, c.state, gap)
		}
	}
}

func FuzzGapAndRewrite(f *testing.F) {
	for _, text := range everyday {
		f.Add(text, false)
	}
	for _, c := range withGap {
		f.Add(c.script, true)
	}
	f.Fuzz(func(_ *testing.T, text string, running bool) {
		Complete(text)
		ExpandAliases(text, func(name string) (string, bool) { return name + " a; b ", len(name) == 1 })
		script, state := Parse(text, "file"), State{Running: running}
		if script.Gap(state) != "" {
			return
		}
		for _, line := range script.Lines {
			script.Rewrite(line, state)
		}
	})
}
