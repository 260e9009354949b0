package config

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/signals"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../docs/" + name)
	must(t, err)
	return string(data)
}

func TestExampleHoldsTheDefaults(t *testing.T) {
	equal(t, settings(mustLoad(t, files{"config.toml": readDoc(t, "config.example.toml")})), settings(mustLoad(t, nil)))
}

func TestEveryKeyIsDocumented(t *testing.T) {
	reference, example := readDoc(t, "config.md"), readDoc(t, "config.example.toml")
	inReference := func(heading, name string) {
		_, section, found := strings.Cut(reference, "\n## `"+heading+"`\n")
		section, _, _ = strings.Cut(section, "\n## ")
		if !found || name != "" && !strings.Contains(section, "\n| `"+name+"` |") {
			t.Errorf("config.md lacks %s %s", heading, name)
		}
	}
	for _, k := range append(new(Config).keys(), new(policy).envKeys()...) {
		table, name, _ := strings.Cut(k.name, ".")
		if below, rest, _ := strings.Cut(name, "."); table == "audit" && rest != "" {
			table, name = table+"."+below, rest
		}
		inReference("["+table+"]", name)
		_, section, _ := strings.Cut(example, "\n["+table+"]")
		if section, _, _ = strings.Cut(section, "\n["); !strings.Contains(section, name+" = ") {
			t.Errorf("config.example.toml lacks %s", k.name)
		}
	}
	for _, k := range slices.Concat(commandKeys(new(guard.Rule)), signalKeys(new(signals.Rule)), fileKeys(new(fileRule))) {
		table, name, _ := strings.Cut(k.name, ".")
		inReference("[["+table+"]]", name)
	}
}

func TestReferenceExamplesLoad(t *testing.T) {
	for _, page := range []string{"config.md", "policy.md", "files.md"} {
		for _, block := range strings.Split(readDoc(t, page), "```toml\n")[1:] {
			block, _, _ = strings.Cut(block, "```")
			if strings.HasPrefix(block, "[fuse]") {
				equal(t, mustLoad(t, files{"config.toml": block}).FUSE.Enabled, true)
			} else if c := mustLoad(t, files{"policy.toml": block}); len(c.Rules)+len(c.Signals.Rules)+len(c.Env.Inject)+len(c.user.files) == 0 || len(c.Warnings) > 0 {
				t.Errorf("%s: %q sets nothing, or warns: %q", page, block, c.Warnings)
			}
		}
	}
}
