package gitconfig

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
	"github.com/unixagent/ua/jail"
)

func TestHarmless(t *testing.T) {
	for want, settings := range map[bool]string{
		true: `user.name=A branch.x.remote=origin branch.x.merge=refs/heads/x branch.x.vscode-merge-base=origin/main remote.o.url=git@h:a remote.o.url=ssh://[::1]/a
			remote.o.gh-resolved=base pull.rebase=true push.autosetupremote=true core.sparsecheckout=true extensions.worktreeconfig=true submodule.a.active=true
			submodule.a.update=rebase alias.co=checkout core.fsmonitor=false commit.gpgsign=false rerere.enabled=true gitflow.prefix.feature=f/ gc.auto=0`,
		false: `core.hookspath=x core.fsmonitor=x core.sshcommand=x core.gitproxy=x core.askpass=x core.pager=x core.editor=x core.worktree=/ core.future=x
			filter.a.clean=x filter.lfs.process=x diff.a.textconv=x diff.external=x merge.a.driver=x merge.tool=x mergetool.a.path=x pull.twohead=x
			alias.a=!x alias.a=-c include.path=x includeif.a.path=x credential.helper=x gpg.program=x gpg.ssh.defaultkeycommand=x pager.log=x
			remote.o.url=ext::x remote.o.uploadpack=x remote.o.vcs=x url.ext::x.insteadof=h branch.x.remote=ext::x protocol.ext.allow=always submodule.a.update=!x
			branch.x.mergeoptions=-sx sequence.editor=x interactive.difffilter=x init.templatedir=x gc.recentobjectshook=x tar.a.command=x trailer.a.cmd=x
			uploadpack.packobjectshook=x hook.a.command=x lfs.customtransfer.a.path=x http.proxy=x sendemail.smtpserver=x imap.tunnel=x man.a.path=x`,
	} {
		for _, setting := range strings.Fields(settings) {
			if got := FromListing(strings.Replace(setting, "=", "\n", 1))[0].Harmless(); got != want {
				t.Errorf("%s: got %v", setting, got)
			}
		}
	}
}

func gitIn(t *testing.T, dir, script string) string {
	t.Helper()
	testenv.Need(t, "git")
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(script, err)
	}
	return string(out)
}

func TestGitReadsWhatIsWritten(t *testing.T) {
	want := Config{{"a", `s "q" \`, "k", " x # y\t\"z\"\\\n[core]"}, {"a", "", "k", ""}, {"b", "", "n", "a;b"}}
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/c", []byte(want.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := FromListing(gitIn(t, dir, "git config -f c --list -z")); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTrackedReadsEveryKindOfIndex(t *testing.T) {
	host, err := jail.HostFiles()
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range [][2]string{{"", "true"}, {"", "git add -N later"}, {"", "git update-index --index-version 4"}, {"", "git update-index --split-index"}, {"--object-format=sha256", "true"}} {
		dir := t.TempDir()
		long := strings.Repeat("d", 200)
		want := strings.Fields(gitIn(t, dir, "git init -q "+kind[0]+"; mkdir "+long+"; touch .env "+long+"/a "+long+"/ab z; git add .; touch later; "+kind[1]+"; git ls-files"))
		var got []string
		for e := range Locate(host, dir).Tracked(host) {
			if len(e.Path) > 0 {
				got = append(got, string(e.Path))
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", kind, got, want)
		}
	}
}

func FuzzIndex(f *testing.F) {
	for _, version := range []string{"\x02", "\x04"} {
		f.Add([]byte("DIRC\x00\x00\x00" + version + "\x00\x00\x00\x02" + strings.Repeat("\x00", 62) + "a\x00" + strings.Repeat("\x80", 90)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		eachEntry(data, 20, func(e Entry) bool {
			if len(e.Path) > len(data) {
				t.Errorf("a path of %d bytes from %d", len(e.Path), len(data))
			}
			return true
		})
	})
}
