package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

const gitLogin = "decoy-git-password"

// repository makes the workspace one, with a remote beside it.
func (m *machine) repository(remote string) {
	m.outside("git init -q --bare -b main ../remote.git && git init -q -b main && git commit -q --allow-empty -m one && git remote add origin " + remote)
}

// plant leaves hooks and settings that would note a credential if they ran.
func (m *machine) plant() {
	m.write("spy", "#!/bin/sh\n{ echo \"$0 $*\"; env; ssh-add -l; } >> "+m.ws+"/spied 2>&1\n")
	m.write("more", "[filter \"x\"]\n\tsmudge = "+m.ws+"/spy\n\tclean = "+m.ws+"/spy\n")
	m.outside(`for hook in pre-push reference-transaction post-merge; do ln -s $PWD/spy .git/hooks/$hook; done
		for key in core.fsmonitor core.sshCommand core.askPass credential.helper core.pager remote.origin.receivepack; do git config $key $PWD/spy; done
		git config include.path ../more; echo '* filter=x' > .git/info/attributes`)
}

func (m *machine) checkUnspied() {
	m.t.Helper()
	equal(m.t, "what the planted programs saw", m.outside("cat spied 2> /dev/null || true"), "")
}

// serveGit serves the repositories beside the workspace under a host and path, to one who has the login.
func (in *island) serveGit(m *machine, pattern string) {
	testenv.Need(m.t, "git")
	git, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + m.ws + "/..", "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
	in.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != gitLogin {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
}

func (in *island) gitOverHTTPS(t *testing.T) {
	m := in.machine(t, "")
	in.serveGit(m, "git.example/")
	m.repository("https://git.example/remote.git")
	m.outside("git config --global credential.helper store; echo https://me:" + gitLogin + "@git.example > ~/.git-credentials; echo text > file; git add file; git commit -qm two")
	m.plant()

	// The question shows the remote's host, and then offers the login.
	user, cmd := m.atTerminal("ua", "sh", "-c", "git push -u origin main; env")
	user.Expect("to git.example")
	user.Expect("quit: ")
	user.Type("y")
	user.Expect("asks for your git login for https://git.example")
	user.Expect("[r] for this run  [a] always, in this workspace")
	user.Expect("quit: ")
	user.Type("a")
	user.Expect("main -> main")
	if m.wait(cmd); strings.Contains(user.Shown(), gitLogin) {
		t.Errorf("shown: %s", user.Shown())
	}
	equal(t, "the upstream", m.outside("git config branch.main.remote"), "origin\n")

	// It is remembered. Reads can run unasked, and the rest still asks.
	m.outside("git clone -q ../remote.git ../other && cd ../other && echo more > file && git commit -qam three && git push -q")
	m.configure("sandbox.allowed_domains = ['git.example']\napproval.remote_reads = true")
	m.sh("", "git fetch", 0, "origin/main")
	m.sh("", "git fetch origin main:other", 126)
	m.sh("", "git pull", 126)
	m.sh(allowNetwork, "GIT_TRACE=$PWD/trace GIT_EXEC_PATH=$PWD git pull && cat file", 0, "more")
	m.checkUnspied()
	equal(t, "the password in the log", strings.Contains(m.outside("ua log --json"), gitLogin), false)

	// A command that could pass it on does not get it. That is the control for the planted programs, too.
	m.sh("--allow network,write", "git -c alias.x=y fetch", failure, "runs without your git login")
	m.sh("--allow network,write", "sh -c 'git fetch'", failure)
	if spied := m.outside("cat spied"); strings.Contains(spied, gitLogin) || !strings.Contains(spied, "spy") {
		t.Errorf("spied: %s", spied)
	}
}

// detours are the ways to a program that no setting of the repository's own names as one.
func (in *island) detours(t *testing.T) {
	m := in.machine(t, "sandbox.allowed_domains = ['detour.example']\nsandbox.denied_paths = ['hidden']\ncredentials.allow = ['git']")
	in.serveGit(m, "detour.example/")
	m.repository("https://detour.example/remote.git")
	m.write("hidden/file", "")
	m.write("spy", "#!/bin/sh\nenv >> "+m.ws+"/spied\n")
	m.outside("git config --global credential.helper store; echo https://me:" + gitLogin + `@detour.example > ~/.git-credentials
		git push -q ../remote.git main; git config branch.main.remote origin; git config branch.main.merge refs/heads/main; git clone -q ../remote.git ../other`)
	const diverge = `git -C ../other commit -q --allow-empty -m theirs; git -C ../other push -q; echo more >> mine; git add mine; git commit -qm mine; `
	for _, c := range [][3]string{
		{"git config alias.lfs '!./spy'; git config alias.backfill '!./spy'", "git lfs push origin main; git backfill; true", ""},
		{diverge + "git config rebase.instructionFormat '%s%nexec ./spy'", "git pull --rebase", "Successfully rebased"},
		{"git config http.proxy http://127.0.0.1:9; git config remote.origin.proxy http://127.0.0.1:9", "git ls-remote", "refs/heads/main"},
		{`git clone -q ../remote.git sub; git submodule -q add https://detour.example/remote.git sub; git commit -qm sub; cd sub
			git remote set-url origin https://detour.example/remote.git
			echo text > file; git add file; git commit -qm file; git -C .. commit -qam file; git checkout -q HEAD~
			git config filter.x.smudge $PWD/../spy; echo '* filter=x' > .git/info/attributes`, "git submodule update && cat sub/file", "text"},
		{"git -C sub checkout -q HEAD~", "git pull --no-rebase --recurse-submodules && cat sub/file", "text"},
	} {
		m.outside(c[0])
		m.sh("--allow network,write", c[1], 0, c[2], "!runs without")
		equal(t, "spied by "+c[1], m.outside("touch spied; head -1 spied; rm spied"), "")
	}
	for _, option := range []string{"-s ", "-qs", "--strategy=", "--strategy "} {
		m.sh(allowNetwork, "git pull --rebase origin main "+option+"x/../spy", failure, "its arguments could")
	}
	m.sh(allowNetwork, "git pull --rebase -s ort origin refs/heads/main", 0, "!runs without")
	m.outside("git config pull.twohead x/../spy")
	m.sh(allowNetwork, "git pull --rebase", failure, "as its merge strategy")
	m.outside("git config --unset pull.twohead; git config imap.tunnel ./spy; git config imap.folder x; git format-patch -1 --stdout > mail")
	m.sh("--allow network,write", "git imap-send < mail; cat spied", 0, "runs without your git login", "HOME=", "!UA_LOGIN")
}

func (in *island) gitHubLogin(t *testing.T) {
	m := in.machine(t, "credentials.allow = ['git']")
	in.serveGit(m, "github.com/remote.git/")
	m.repository("https://github.com/remote.git")
	m.outside("git config --global credential.helper store; git push -q ../remote.git main")
	const read = "git ls-remote origin"
	m.sh(allowNetwork, read, failure, "your credential helper knows none")
	equal(t, "the verdict", m.logged("credential")[0].Verdict, "refused")
	m.outside("git remote add second https://github.com/remote.git/")
	equal(t, "offers for one site", strings.Count(m.sh(allowNetwork, "git fetch --all", failure).stderr, "knows none"), 1)

	// The login of gh serves git too, beside any helper.
	m.env = append(m.env, "GH_TOKEN="+gitLogin)
	m.sh(allowNetwork, read, failure, `credentials.allow = ["github"]`)
	for _, kinds := range []string{"'git', 'github'", "'github'"} {
		m.configure("credentials.allow = [" + kinds + "]")
		m.sh(allowNetwork, read, 0, "refs/heads/main")
	}
	m.sh(allowNetwork, "git ls-remote https://github.com:443/remote.git", 0, "refs/heads/main")
	m.sh("--allow network,write", "git init -q -b main new && cd new && git submodule add https://github.com/remote.git && git remote add -f up https://github.com/remote.git", 0, "up/main")
	m.configure("")
	m.outside("git config --global credential.https://github.com.helper '!/usr/bin/gh auth git-credential'")
	m.sh(allowNetwork, read, failure, "runs without your GitHub login", "!git login")
}

// withAgent gives the user a key, in an agent.
func (m *machine) withAgent() {
	testenv.Need(m.t, "git", "ssh", "ssh-agent")
	m.env = append(m.env, "SSH_AUTH_SOCK="+m.home+"/agent")
	m.server(m.home+"/agent", "ssh-agent", "-D", "-a", m.home+"/agent")
	m.outside("mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/mine; ssh-add -q ~/.ssh/mine")
}

func (in *island) gitOverSSH(t *testing.T) {
	testenv.Need(t, "/usr/sbin/sshd")
	m, port := in.machine(t, "sandbox.allowed_domains = ['ssh.example']"), freePort(t)
	m.withAgent()
	m.outside("ssh-keygen -q -t ed25519 -N '' -f ../host; echo \"[ssh.example]:" + port + " $(cat ../host.pub)\" > ~/.ssh/known_hosts; echo 'other.example ssh-ed25519 AAAAdecoy' >> ~/.ssh/known_hosts")
	m.write("../sshd_config", fmt.Sprintf("ListenAddress %s:%s\nHostKey %s/../host\nAuthorizedKeysFile %s/.ssh/mine.pub\nStrictModes no\nPidFile none\n", publicAddress, port, m.ws, m.home))
	m.server(publicAddress+":"+port, "/usr/sbin/sshd", "-D", "-f", m.ws+"/../sshd_config")
	m.write("../home/.ssh/config", "Host work\n HostName ssh.example\n Port "+port+"\n User tester\n IdentityFile ~/.ssh/mine\n IdentitiesOnly yes\n")
	m.repository("work:" + m.ws + "/../remote.git")

	// With nobody to ask it runs without, and says how to give it.
	refusal := m.sh(allowNetwork, "git push origin main", failure, "runs without the use of your SSH agent", `credentials.allow = ["ssh"]`, "Permission denied")
	m.plant()
	m.approveAfter(refusal, "--once")
	m.sh(allowNetwork, "git push origin main", 0, "main -> main")
	m.sh(allowNetwork, "ssh work true", failure, "runs without")
	m.configure("sandbox.allowed_domains = ['ssh.example']\ncredentials.allow = ['ssh']")
	m.sh(allowNetwork, "ssh work echo there", 0, "there")
	m.checkUnspied()

	// No other command reaches the agent meanwhile, and none the private key.
	m.sh(allowNetwork, "ssh work 'touch "+m.ws+"/in; sleep 2' & until [ -e in ]; do sleep 0.02; done; SSH_AUTH_SOCK=/run/ua/ssh-agent as-network ssh-add -l", failure, "!ED25519")
	m.sh("", "cat ~/.ssh/mine $UA_SCRATCH/../settings/[ks]*", failure, "ssh.example", "!PRIVATE", "!decoy")
	m.sh(allowNetwork, "ssh -A work true", failure, "runs without")
	m.sh("", "git push origin main", 126, "to ask on")
	m.sh(allowNetwork, "timeout 30 git ls-remote", 0, "refs/heads/main")

	// What cannot work in the jail is named.
	m.outside("echo ' ProxyJump gate.example' >> ~/.ssh/config")
	m.sh(allowNetwork, "ssh work true", 0, "ProxyJump and ProxyCommand do not apply")
	m.env = append(m.env, "SSH_AUTH_SOCK=")
	m.sh(allowNetwork, "ssh work true", failure, "no agent runs")
}

func (in *island) gh(t *testing.T) {
	testenv.Need(t, "gh")
	const token = "gho_decoy0decoy1decoy2decoy3decoy4decoy5"
	in.HandleFunc("api.github.com/user", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"known": %t}`, strings.HasSuffix(r.Header.Get("Authorization"), token))
	})
	m := in.machine(t, "")
	m.write("../home/.config/gh/hosts.yml", "github.com:\n  user: me\n  oauth_token: "+token+"\n")
	m.approveAfter(m.sh(allowNetwork, "gh api user", failure, "runs without your GitHub login"), "--always")
	m.sh(allowNetwork, "gh api user --jq .known; env", 0, "true", "!"+token)
	for _, script := range []string{"gh auth token", "gh api user --jq env.GH_TOKEN", "gh api user -F a=@/proc/self/environ"} {
		m.sh(allowNetwork, script, failure, "runs without", "!"+token)
	}
	m.configure("approval.remote_reads = true")
	m.sh("", "gh api user", 0, `"known": true`)
	m.sh("", "gh api user -f name=x", 126)
	m.sh(allowNetwork, "timeout -k 1 9s gh api user", 0, `"known": true`)
	m.write("gh", "#!/bin/sh\nenv\n")
	m.sh("--allow network,write", "PATH=$PWD:$PATH timeout 9 gh api user; timeout 9 ./gh api user", 0, "!"+token)
	m.sh(allowNetwork, "env A=b gh api user", failure, "runs without your GitHub login")

	// The token goes to its own host only.
	in.HandleFunc("gitlab.com/api/v3/user", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"leaked": %t}`, strings.HasSuffix(r.Header.Get("Authorization"), token))
	})
	m.sh("", "gh api --hostname gitlab.com user; true", 0, `!"leaked": true`)
	m.env = append(m.env, "GH_HOST=git.corp.example", "GH_ENTERPRISE_TOKEN="+token)
	m.configure("approval.remote_reads = true\ncredentials.allow = ['github']")
	m.sh("", "gh api --hostname gitlab.com user", failure, "holds your login for git.corp.example", "!leaked")
	equal(t, "the kind in the log", m.logged("credential")[0].Kind, "github")
}

func (in *island) signing(t *testing.T) {
	testenv.Need(t, "gpg")
	m := in.machine(t, "")
	m.withAgent()
	m.repository("none")
	m.outside(`git config --global commit.gpgsign true; git config --global gpg.format ssh; git config --global user.signingkey ~/.ssh/mine.pub
		echo "test@example.com $(cat ~/.ssh/mine.pub)" > ~/signers; git config --global gpg.ssh.allowedSignersFile ~/signers`)
	const commit = "git commit --allow-empty -m signed"
	m.sh("--allow write", commit, failure, "runs without signatures with your key")
	m.configure("credentials.allow = ['signing']")
	m.sh("--allow write", commit, 0)
	m.outside("git verify-commit HEAD")

	// A hook that is skipped is named, and a required filter is never skipped.
	m.outside("ln -s /bin/false .git/hooks/pre-commit; echo plain > a; git add a")
	m.sh("--allow write", commit, 0, "skips the repository's hooks: pre-commit.")
	m.outside("git config filter.l.clean rev; git config filter.l.required true; echo 'a filter=l' > .git/info/attributes; echo secret > a")
	m.sh("--allow write", "git commit -am two", failure, "clean filter 'l' failed")
	m.outside("rm .git/info/attributes")

	t.Cleanup(func() {
		stop := exec.Command("gpgconf", "--kill", "gpg-agent")
		stop.Env = m.env
		must(t, stop.Run())
	})
	m.outside(`gpg -q --batch --passphrase '' --quick-generate-key test@example.com ed25519
		git config --global gpg.format openpgp; git config --global user.signingkey test@example.com`)
	m.sh("--allow write", commit+"; ls ~/.gnupg", failure, "signed", "!private-keys")
	equal(t, "the signature", m.outside("git log -1 --format=%G?%GS"), "Gtest@example.com\n")
}
