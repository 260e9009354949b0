package supervisor

import (
	"cmp"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"github.com/unixagent/ua/internal/credential"
	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/registry"
	"github.com/unixagent/ua/jail"
)

// trusted is what the user started ua with, read when a command first needs it.
type trusted struct {
	user     *credential.User
	upstream func() func(*url.URL) (*url.URL, error)
	settings func() registry.Settings
}

// trust takes an environment with its secrets. Under `ua run` that is the launch's, and never a call's.
func (s *Session) trust(env []string) {
	isOwn := func(path string) bool {
		return !s.jail().Exposes(path) && (s.toolJail == nil || !s.toolJail.Exposes(path))
	}
	s.trusted = &trusted{user: &credential.User{Home: s.Config.Home, Env: env, IsOwn: isOwn}}
	s.trusted.upstream = sync.OnceValue(func() func(*url.URL) (*url.URL, error) {
		get := func(name string) string {
			return cmp.Or(environ.Get(env, strings.ToLower(name)), environ.Get(env, name))
		}
		return (&httpproxy.Config{
			HTTPProxy: cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")), HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")), NoProxy: get("NO_PROXY"),
		}).ProxyFunc()
	})
	s.trusted.settings = sync.OnceValue(func() registry.Settings {
		settings := registry.Read(s.Config.Home, env, s.jail().Locate(jail.SettingsDir), isOwn)
		if err := s.copySettings(settings.Files); err != nil {
			say(s.remarks, "the jail's package managers do not get your mirrors: "+err.Error())
		}
		return settings
	})
}

func hasProxyPassword(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return strings.HasSuffix(strings.ToLower(name), "_proxy") && strings.Contains(value, "@")
}

func (s *Session) copySettings(files map[string]string) (err error) {
	for name, text := range files {
		if name != registry.CargoConfig {
			_, failure := s.putSetting(name, text)
			err = cmp.Or(err, failure)
		}
	}
	for _, name := range []string{registry.MavenSettings, registry.MavenToolchains} {
		if _, has := files[name]; !has {
			_ = os.Remove(filepath.Join(s.settingsDir(), name)) // no variable names it, so an old copy would count
		}
	}
	cache, failure := s.jail().Files().OpenRoot(s.jail().Locate(jail.CacheDir))
	if failure != nil {
		return cmp.Or(err, failure)
	}
	defer cache.Close()
	path, next := filepath.Join(registry.CargoHome, registry.CargoConfig), filepath.Join(registry.CargoHome, "next-"+rand.Text())
	if text, has := files[registry.CargoConfig]; has {
		return cmp.Or(err, cache.MkdirAll(registry.CargoHome, 0o700), cache.WriteFile(next, []byte(text), 0o600), cache.Rename(next, path))
	}
	_ = cache.Remove(path) // there is mostly none
	return err
}

func (s *Session) settingsDir() string {
	return filepath.Join(s.stateDir(), filepath.Base(jail.SettingsDir))
}

// putSetting writes a file that every command of the workspace can read and none can change, and returns its path for them.
func (s *Session) putSetting(name, text string) (string, error) {
	if err := datafile.Update(filepath.Join(s.settingsDir(), name), []byte(text)); err != nil {
		return "", err
	}
	return filepath.Join(s.jail().Locate(jail.SettingsDir), name), nil
}
