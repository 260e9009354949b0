package secrets

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func makeHome(t *testing.T, files map[string]string) string {
	t.Helper()
	home := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	return home
}

func TestAddPrivateFiles(t *testing.T) {
	const marker = "[REDACTED:private_file]"
	sshConfig := "Host github.com\n  HostName bastion.corp.example\n  User git\n  StrictHostKeyChecking no\n  IdentityFile ~/.ssh/id_ed25519\n"
	home := makeHome(t, map[string]string{
		".ssh/config":                    sshConfig,
		".ssh/id_ed25519":                fakeKey(),
		".ssh/decoy":                     "DECOY-KEY-MATERIAL\n",
		".ssh/note":                      "the vault code is tiger\n",
		".ssh/known_hosts":               "github.com ecdsa-sha2-nistp256 " + fake("AAAA", 60) + "\n",
		".aws/credentials":               "[default]\naws_secret_access_key = plainlowercasevalue\nregion = us-east-1\noutput = json\n",
		".aws/sso/cache/a.json":          `{"accessToken": "` + fakeHex(24) + `", "region": "eu-west-1"}`,
		".gnupg/private-keys-v1.d/a.key": "Created: 20240101T000000\nKey: (private-key (d #" + fakeHex(64) + "#))\n",
		"public.txt":                     fakeHex(30),
	})
	must(t, syscall.Mkfifo(filepath.Join(home, ".ssh/fifo"), 0o600))
	must(t, os.Symlink("/dev/zero", filepath.Join(home, ".ssh/zero")))
	must(t, os.Symlink(".", filepath.Join(home, ".ssh/loop")))

	var r Redactor
	r.AddPrivateFiles(home)
	for _, text := range []string{
		strings.TrimSpace(sshConfig), "HostName bastion.corp.example", keyBody()[0], keyBody()[3], "DECOY-KEY-MATERIAL",
		"the vault code is tiger", "plainlowercasevalue", fakeHex(24), fakeHex(64),
	} {
		expect(t, &r, "1: "+text+"\n", "1: "+marker+"\n")
	}
	common := "git github.com [default] json us-east-1 eu-west-1 region ecdsa-sha2-nistp256 ~/.ssh/id_ed25519 aws_secret_access_key, " +
		"StrictHostKeyChecking no, User git, accessToken private-key " + fakeHex(30) + " " + keyLine("BEGIN")
	expect(t, &r, common, common)
}

func TestAddPrivateFilesIsBounded(t *testing.T) {
	home := makeHome(t, map[string]string{".ssh/big": fakeHex(20) + strings.Repeat("\n", maxFileBytes) + fakeHex(21)})
	var r Redactor
	r.AddPrivateFiles(home)
	expect(t, &r, fakeHex(20)+" "+fakeHex(21), "[REDACTED:private_file] "+fakeHex(21))
}

func TestNamesPrivateFile(t *testing.T) {
	home := makeHome(t, map[string]string{".ssh/id": "", "dotfiles/aws/credentials": "", "src/.ssh/id": ""})
	must(t, os.Symlink("dotfiles/aws", filepath.Join(home, ".aws")))
	must(t, os.Symlink("../.ssh/id", filepath.Join(home, "src/link")))
	for arg, want := range map[string]bool{
		home + "/.ssh/id":               true,
		"~/.ssh":                        true,
		"~/.gnupg/absent":               true,
		"../.ssh/id":                    true,
		"link":                          true,
		"../dotfiles/aws/credentials":   true,
		"--file=$HOME/.aws/credentials": true,
		"-i../.ssh/id":                  true,
		"@../.ssh/id":                   true,
		"~/.s*/id":                      true,
		`base64 <"${HOME}"/.ssh/id|rev`: true,
		".ssh/id":                       false,
		"~/.sshrc":                      false,
		"~/*":                           false,
		"~":                             false,
		"":                              false,
	} {
		if got := NamesPrivateFile([]string{"cat", arg}, filepath.Join(home, "src"), home); got != want {
			t.Errorf("%q: got %v", arg, got)
		}
	}
	if !NamesPrivateFile([]string{"cat", "id"}, filepath.Join(home, ".ssh"), home) {
		t.Error("a relative name inside .ssh was missed")
	}
}
