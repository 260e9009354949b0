package wrapper

import (
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell"
)

const (
	source = "source /h/.claude/shell-snapshots/s.sh 2>/dev/null || true && "
	tail   = " && pwd -P >| /tmp/claude-1-cwd"
)

func host(snapshot string) Host {
	return Host{
		Snapshot: func(string) string { return snapshot }, Exports: func(name, _ string) bool { return name != "SECRET" },
		ExpandAliases: shell.ExpandAliases, Scratch: "/tmp/s",
	}
}

func TestTheCommandWithin(t *testing.T) {
	for _, c := range []struct{ script, snapshot, want string }{
		{source + "eval 'echo '\"'\"'a b'\"'\"'' < /dev/null" + tail, "", "echo 'a b'"},
		{source + `eval "echo \$a \"b\"" \| cat \< /dev/null` + tail, "", `echo $a "b" | cat < /dev/null`},
		{"eval ls" + tail, "", "ls"},
		{`eval ls && \builtin pwd >| /tmp/cwd-1`, "", "ls"},
		{"[ -f a ] && eval ls" + tail, "", "[ -f a ] || exit\nls"},
		{`. "/h/.codex/shell_snapshots/1.sh" && ls || test -f a; pwd`, "", ""},
		{`. "/h/.codex/shell_snapshots/1.sh" && ls && test -f a; pwd`, "export A=1", "export A=1\nls && test -f a; pwd"},
		{source + "ls", "", "ls"},
		{"shopt -u extglob; {\nls\n}\n__code=$?; pwd > /tmp/gemini-shell-a/pwd.tmp; exit $__code", "", "ls"},
		{"shopt -s expand_aliases\n[[ -f ~/.bashrc ]] && source ~/.bashrc || true\ncd -- \"$1\"\neval \"ls\"", "", "cd -- \"$1\"\nls"},
		{"cat <<'E'\necho '# Snapshot file'\ndeclare -f\n# setopts\nE", "", ""},
		{"eval 'printf \"a\r\nb\"'" + tail, "", "printf \"a\r\nb\""},
		{"{ unalias a; unset -f a; } >/dev/null 2>&1 || true && eval ls" + tail, "", "ls"},
		{"export A=1\nrm x && eval ls" + tail, "", "export A=1\nrm x || exit\nls"},
		{"{ : > file; } && eval ls" + tail, "", "{ : >file; } || exit\nls"},
		{"{ : $(rm x); } && eval ls" + tail, "", "{ : $(rm x); } || exit\nls"},
		{"ls() { rm x; } && eval ls" + tail, "", ""},
		{"source /w/other.sh && eval ls" + tail, "", "source /w/other.sh || exit\nls"},
		{source + "eval a" + tail, "a() { b; }\nb() { :; }\nc() { :; }\nrm x", "b() { :; }\na() { b; }\na"},
		{source + "eval a" + tail, `eval $'a() { :; }' > /dev/null 2>&1`, "a() { :; }\na"},
		{source + "eval a" + tail, `eval "$(echo 'YSgpIHsgOjsgfQ==' | base64 -d)" > /dev/null 2>&1`, "a() { :; }\na"},
		{source + "eval ll" + tail, "alias -- ll='ls -l'\nexport A=1 SECRET=2 B=$(rm x)", "export A=1\nls -l"},
		{source + "eval a" + tail, Inert("a() {\n:\n}"), "a() {\n\t:\n}\na"},
		{"__CODEX_SNAPSHOT_A=1\nexec '/bin/bash' -c 'ls -l'", "", "ls -l"},
		{"_bgpids_file=/tmp/gemini-shell-a/b.tmp\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\na\n)\nb\n(\n)\n__code=$?\nexit $__code", "", "a\n)\nb\n("},

		// These are judged whole.
		{"eval $command" + tail, "", ""},
		{"eval ls > file" + tail, "", ""},
		{"eval ls && pwd -P >| /w/main.go", "", ""},
		{"eval ls" + tail + "; rm x", "", ""},
		{"eval ls" + tail + " &", "", ""},
		{"__CODEX_SNAPSHOT_A=1\nexec python3 -c 'print(1)'", "", ""},
		{"_bgpids_file=/tmp/gemini-shell-a/$(rm x)\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\na\n)\n__code=$?\nexit $__code", "", ""},
	} {
		if got, ok := Unwrap(c.script, host(c.snapshot)); ok != (c.want != "") || ok && got.Command != c.want {
			t.Errorf("%q: got %q (%t), want %q", c.script, got.Command, ok, c.want)
		}
	}
}

func TestSearchFunctionsStayApart(t *testing.T) {
	const snapshot = `export PATH=/a:/b
if ! hash rg; then function rg { (exec -a rg /opt/claude "$@"); }; fi
function grep { :; }`
	got, _ := Unwrap(source+"eval 'rg x' < /dev/null"+tail, host(snapshot))
	if got.Command != "rg x" || len(got.Search) != 1 || got.Path != "/a:/b" || got.Wrap != (wire.Wrap{NoInput: true, DirFile: "/tmp/claude-1-cwd"}) {
		t.Errorf("got %+v", got)
	}
	if plain := Plain(got.Search["rg"], IsToolBinary); !strings.Contains(plain, `(exec rg "$@")`) {
		t.Errorf("to be judged: %s", plain)
	}
	if plain := Plain(got.Search["rg"], func(string) bool { return false }); !strings.Contains(plain, "/opt/claude") {
		t.Errorf("with a binary that is not trusted: %s", plain)
	}
}
