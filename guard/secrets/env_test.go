package secrets

import (
	"slices"
	"strings"
	"testing"
)

func ordinaryEnv() []string {
	return []string{
		"PATH=/usr/bin:/opt/" + fake("sk-", 32) + "/bin", "GOPATH=/home/me/go", "PWD=/src", "OLDPWD=/", "KEYTIMEOUT=1",
		"LS_COLORS=rs=0:di=01;34:*.key=01;31", "GITHUB_SHA=" + fakeHex(40), "TOKENIZERS_PARALLELISM=false",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*", "GIT_AUTHOR_NAME=Pat",
		"MAX_TOKENS=4096", "TOKEN_LIMIT=10", "PASSWORD_STORE_DIR=/home/me/pass", "MONKEY=1", "COMPASS=north",
		"KEYMAP=us", "CACHE_KEY=v2", "STRIPE_PUBLIC_KEY=abc", "NODE_ENV=test", "EMPTY=", "LANG=C.UTF-8",
		"https_proxy=http://proxy:3128", "DATABASE_URL=postgres://app@db/app", "TERM_SESSION_ID=w0t0p0:" + fakeHex(32),
		"LD_LIBRARY_PATH=/opt/lib", "PYTHONPATH=src", "NODE_OPTIONS=--max-old-space-size=4096", "GOFLAGS=-mod=vendor",
	}
}

func TestOrdinaryVariablesSurvive(t *testing.T) {
	kept, dropped, _ := FilterEnv(append(ordinaryEnv(), "no equals sign", "=x"), EnvRules{})
	if !slices.Equal(kept, ordinaryEnv()) || dropped != nil {
		t.Errorf("kept %q, dropped %v", kept, dropped)
	}
}

func TestDrops(t *testing.T) {
	for kind, entries := range map[string][]string{
		"secret_name": {
			"OPENAI_API_KEY=x", "AWS_ACCESS_KEY_ID=x", "AWS_SECRET_ACCESS_KEY=x", "GH_TOKEN=x", "PGPASSWORD=x", "MYSQL_PWD=x",
			"GOOGLE_APPLICATION_CREDENTIALS=/x", "db_password=x", "SECRET_KEY_BASE=x", "API_KEY_PROD=x", "DEPLOY_KEY_2=x",
			"MAILGUN_APIKEY=x", "npm_config__authToken=x", "SMTP_PASS=x", "GITHUB_PAT=x", "AZURE_STORAGE_CONNECTION_STRING=x",
		},
		"injection":    {"LD_PRELOAD=x", "LD_AUDIT=x", "DYLD_INSERT_LIBRARIES=x", "BASH_ENV=x", "ENV=x", "PROMPT_COMMAND=x", "BASH_FUNC_ls%%=() { :; }"},
		"host_agent":   {"SSH_AUTH_SOCK=/x", "DBUS_SESSION_BUS_ADDRESS=x", "VSCODE_GIT_IPC_HANDLE=/x"},
		"github_token": {"INNOCENT=" + fake("ghp"+"_", 36), "TOKEN_FILE=" + fake("ghp"+"_", 36)},
		"private_key":  {"DEPLOY=" + fakeKey()},
		"url_password": {"DATABASE_URL=postgres://app:" + "hunter22@db/app"},
		"password":     {"JAVA_OPTS=-Ddb.password=" + "hunter22"},
		"high_entropy": {"BLOB=" + fake("", 40)},
	} {
		for _, entry := range entries {
			name, _, _ := strings.Cut(entry, "=")
			if kept, dropped, _ := FilterEnv([]string{entry}, EnvRules{}); len(kept) > 0 || !slices.Equal(dropped, []Dropped{{name, kind}}) {
				t.Errorf("%s: kept %q, dropped %v, want it dropped as %s", name, kept, dropped, kind)
			}
		}
	}
}

func TestRules(t *testing.T) {
	kept, dropped, r := FilterEnv(
		[]string{"NPM_TOKEN=allowed-value", "NPM_SECRET=denied-value", "CORP_ID=" + fakeHex(16), "CORP_TEAM=engineering", "LD_PRELOAD=a", "LD_AUDIT=b", "CI=0"},
		EnvRules{
			Allow:  []string{"NPM_*", "LD_*", "LD_AUDIT"},
			Deny:   []string{"*_SECRET", "CORP_*"},
			Inject: map[string]string{"CI": "1", "APP_SECRET": "injected-value"},
		})
	if want := []string{"NPM_TOKEN=allowed-value", "LD_AUDIT=b", "APP_SECRET=injected-value", "CI=1"}; !slices.Equal(kept, want) {
		t.Errorf("kept %q, want %q", kept, want)
	}
	if want := []Dropped{{"NPM_SECRET", "denied"}, {"CORP_ID", "denied"}, {"CORP_TEAM", "denied"}, {"LD_PRELOAD", "injection"}}; !slices.Equal(dropped, want) {
		t.Errorf("dropped %v, want %v", dropped, want)
	}
	expect(t, r, "allowed-value denied-value injected-value "+fakeHex(16)+" engineering", strings.Repeat("[REDACTED:env_secret] ", 4)+"engineering")
}

func TestLearnsSecretsButNotCommonValues(t *testing.T) {
	_, _, r := FilterEnv([]string{
		"A_PASSWORD=postgres", "USE_AUTH=true", "GOOGLE_APPLICATION_CREDENTIALS=/home/me/gcp.json", "SSH_AUTH_SOCK=/run/agent",
		"DATABASE_URL=postgres://app:" + "swordfish@db/app", "B_PASSWORD=$ecret9", "C_PASSWORD=<k9!fj2#q",
	}, EnvRules{})
	const common = "postgres true /home/me/gcp.json /run/agent "
	expect(t, r, common+"swordfish $ecret9 <k9!fj2#q", common+"[REDACTED:url_password] [REDACTED:env_secret] [REDACTED:env_secret]")
}

func TestGitStillStartsWithoutItsSecretConfig(t *testing.T) {
	kept, dropped, _ := FilterEnv([]string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraheader", "GIT_CONFIG_VALUE_0=Authorization: Basic " + fakeHex(20),
	}, EnvRules{})
	if want := []Dropped{{"GIT_CONFIG_VALUE_0", "authorization"}, {"GIT_CONFIG_COUNT", "incomplete"}}; !slices.Equal(dropped, want) || len(kept) != 1 {
		t.Errorf("kept %q, dropped %v", kept, dropped)
	}
}

func TestIsSearchPath(t *testing.T) {
	for name, want := range map[string]bool{
		"LD_LIBRARY_PATH": true, "PYTHONPATH": true, "NODE_OPTIONS": true, "RUBYLIB": true, "PERL5LIB": true,
		"PATH": false, "GOPATH": false, "LD_PRELOAD": false,
	} {
		if IsSearchPath(name) != want {
			t.Errorf("IsSearchPath(%s) is not %v", name, want)
		}
	}
}
