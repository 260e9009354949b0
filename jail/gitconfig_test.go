package jail

import (
	"slices"
	"testing"
)

func TestGitConfigLosesItsCredentials(t *testing.T) {
	token := "gh" + "p_0123456789abcdefghijABCDEFGHIJ012345"
	for name, c := range map[string]struct{ config, want string }{
		"a kept section":    {"[user]\n\tname = A\n", "[user]\n\tname = A\n"},
		"a dropped section": {"[Credential \"https://h\"]\nhelper = x\n[core]\neditor = vi", "[core]\neditor = vi"},
		"on the header":     {"[http] extraHeader = x\n", ""},
		"a token":           {"[alias]\nup = !push " + token + "\nst = status\n", "[alias]\n\nst = status\n"},
		"a comment":         {"[user]\n# password: x\n", "[user]\n"},
		"a continued line":  {"[http]\nextraHeader = a\\\n[user]\n", ""},
		"from Windows":      {"\ufeff[user]\r\nname = A\r\n", "[user]\r\nname = A\r\n"},
	} {
		if got, _, _ := cleanGitConfig(c.config); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestGitConfigNamesItsOtherFiles(t *testing.T) {
	_, includes, files := cleanGitConfig("[includeIf \"gitdir:~/w/\"]\n\tpath = \"~/work #1\" ; local\n[core]\n\texcludesFile = ~/.ignore # mine\n")
	if !slices.Equal(includes, []string{"~/work #1"}) || !slices.Equal(files, []string{"~/.ignore"}) {
		t.Errorf("includes %q, files %q", includes, files)
	}
}
