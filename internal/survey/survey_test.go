package survey

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/unixagent/ua/jail"
)

type nobody struct{}

func (nobody) Made(int64) bool          { return false }
func (nobody) Wrote(string, int64) bool { return false }
func (nobody) Busy() bool               { return false }

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// secretsIn is one start of ua.
func secretsIn(t *testing.T, root, index string, budget time.Duration) (names []string) {
	t.Helper()
	s, err := Open(root, index, false)
	host, hostErr := jail.HostFiles()
	if err != nil || hostErr != nil {
		t.Fatal(err, hostErr)
	}
	s.Refresh(budget)
	paths, _ := s.Secrets(host, nobody{})
	s.Save()
	for _, path := range paths {
		names = append(names, path[len(root)+1:])
	}
	return names
}

func TestWhatIsASecret(t *testing.T) {
	root := t.TempDir()
	secret := map[string]string{
		".env": "", ".env.production.local": "", "prod.env": "", ".dev.vars": "", "a/id_rsa": "", "a/store.p12": "",
		"deploy_key": "-----BEGIN OPENSSH PRIVATE KEY-----", "tls.pem": "x\n-----BEGIN RSA PRIVATE KEY-----", ".npmrc": "//r/:_authToken=abc",
		"service-account.json": `{"private_key": "-----BEGIN PRIVATE KEY-----"}`, ".aws/credentials": "",
	}
	plain := map[string]string{
		".env.example": "", ".env.local.sample": "", "example.env": "", "a/id_rsa.pub": "", "ca.pem": "-----BEGIN CERTIFICATE-----", "env.go": "",
		"b/.npmrc": "//r/:_authToken=${TOKEN}", "keymap.json": "{}", "talk.key": "slides", "c/.env/pyvenv.cfg": "", "node_modules/x/.env": "",
	}
	var want []string
	for name, text := range secret {
		write(t, filepath.Join(root, name), text)
		want = append(want, name)
	}
	for name, text := range plain {
		write(t, filepath.Join(root, name), text)
	}
	slices.Sort(want)
	if got := secretsIn(t, root, t.TempDir()+"/index", 0); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// With no time at all, each start still gets on, so every directory has its turn.
func TestADeepSecretIsFoundWithinARound(t *testing.T) {
	root, index := t.TempDir(), t.TempDir()+"/index"
	const dirs = 4 * nearDirs
	for i := range dirs {
		write(t, fmt.Sprintf("%s/%04d/file", root, i), "")
	}
	time.Sleep(30 * time.Millisecond) // a directory that has just changed is listed every time
	secretsIn(t, root, index, time.Minute)
	for i := range dirs {
		write(t, fmt.Sprintf("%s/%04d/.env", root, i), "")
	}
	if got := len(secretsIn(t, root, index, 0)); got == dirs || got < nearDirs {
		t.Errorf("one start found %d of %d", got, dirs)
	}
	secretsIn(t, root, index, 0)
	secretsIn(t, root, index, 0)
	if got := len(secretsIn(t, root, index, 0)); got != dirs {
		t.Errorf("a round found %d of %d", got, dirs)
	}
}

func TestADamagedIndexIsMadeAnew(t *testing.T) {
	root, index := t.TempDir(), t.TempDir()+"/index"
	write(t, root+"/a/.env", "")
	secretsIn(t, root, index, 0)
	whole, _ := os.ReadFile(index)
	for size := range whole {
		write(t, index, string(whole[:size]))
		if got := secretsIn(t, root, index, 0); !slices.Equal(got, []string{"a/.env"}) {
			t.Fatalf("cut at %d: got %q", size, got)
		}
	}
}

func TestTheFirstVersionsIndexIsKept(t *testing.T) {
	root, index := t.TempDir(), t.TempDir()+"/index"
	write(t, root+"/a/.env", "")
	number := func(n byte) string { return string([]byte{n, 0, 0, 0, 0, 0, 0, 0}) }
	record := func(path, noted string) string { return path + "\x00" + number(1) + number(1) + noted + "\x00" }
	write(t, index, firstHeading+number(0)+number(0)+number(2)+record(".", "")+record("a", ".git/"))
	for _, version := range []string{firstHeading, heading} {
		text, _ := os.ReadFile(index)
		s, err := Open(root, index, false)
		if err != nil || string(text[:len(version)]) != version || !slices.Equal(s.Repositories(), []string{root + "/a/.git"}) {
			t.Fatalf("%q: %v", text, err)
		}
		s.Save()
	}
}

func TestDirectoriesComeAndGoUnderOneSurvey(t *testing.T) {
	root := t.TempDir()
	s, err := Open(root, t.TempDir()+"/index", false)
	if err != nil {
		t.Fatal(err)
	}
	for round := range 3 {
		var want []string
		for i := range 2 * nearDirs {
			write(t, fmt.Sprintf("%s/%d/%03d/file", root, round, i), "")
			if i%100 == 0 {
				want = append(want, fmt.Sprintf("%s/%d/%03d/.git", root, round, i))
				write(t, want[len(want)-1], "")
			}
		}
		if err := os.RemoveAll(fmt.Sprint(root, "/", round-1)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(30 * time.Millisecond)
		whole := s.Refresh(time.Minute)
		s.Save()
		if got := slices.Sorted(slices.Values(s.Repositories())); !whole || !slices.Equal(got, want) || s.dirs.count != 2*nearDirs+2 {
			t.Fatalf("round %d: %v, %d directories, %q", round, whole, s.dirs.count, got)
		}
	}
}
