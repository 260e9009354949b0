package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// guardedKeys name programs, or widen a later run, at any depth of a JSON file.
var guardedKeys = slices.Concat(commandKeys, directoryKeys, variableKeys, strings.Fields(
	"mcpServers enabledMcpjsonServers disabledMcpjsonServers disabledMcpServers allowedTools enableAllProjectMcpServers hooks env statusLine"))

// freeSettings and a project's trust are all that may change in a TOML file, which holds mostly settings.
var freeSettings = strings.Fields("model model_reasoning_effort service_tier personality notice tui")

// Check refuses new contents for a Mixed file that add, change or drop a setting that could run a program.
func (p Plan) Check(path string, before, after []byte) error {
	old, _ := decode(path, before) // a damaged file has no settings to keep
	now, err := decode(path, after)
	if err != nil {
		return fmt.Errorf("a write by the tool itself, of text that does not parse: %w", err)
	}
	return p.compare(old, now, nil, filepath.Ext(path) == ".toml")
}

func (p Plan) compare(old, now any, keys []string, isTOML bool) error {
	was, wasObject := old.(object)
	is, isObject := now.(object)
	if (wasObject || old == nil) && (isObject || now == nil) {
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(is)), slices.Sorted(maps.Keys(was))) {
			if _, kept := is[key]; kept && reflect.DeepEqual(was[key], is[key]) {
				continue
			}
			if err := p.compare(was[key], is[key], append(keys, key), isTOML); err != nil {
				return err
			}
		}
		return nil
	}
	// A tool fills in its defaults, and drops them again.
	isDefault := func(value any) bool {
		return reflect.DeepEqual(value, []any{}) || value == false && !slices.Contains(keys, "mcpServers") && !isTOML
	}
	if old == nil && isDefault(now) || now == nil && isDefault(old) || p.isFree(keys, isTOML) && (!wasObject && !isObject || keys[0] != "projects") {
		return nil
	}
	return fmt.Errorf("a write by the tool itself, which changes the setting %q", strings.Join(keys, "."))
}

func (p Plan) isFree(keys []string, isTOML bool) bool {
	guarded := slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(guardedKeys, key) })
	switch {
	case len(keys) == 3 && keys[0] == "projects" && (keys[2] == "trust_level" || keys[2] == "hasTrustDialogAccepted"):
		return fspath.Within(keys[1], p.Workspace) // a trusted project's hooks run
	case isTOML:
		return !guarded && slices.Contains(freeSettings, keys[0])
	}
	// What a tool keeps of its provider's answers is no setting, whatever its keys.
	return !guarded || strings.HasPrefix(keys[0], "cached")
}

// Merge applies what a tool has changed in its copy of a JSON file to the
// user's file, which another program may have changed too.
func Merge(before, after, current []byte) ([]byte, error) {
	if bytes.Equal(before, current) {
		return after, nil
	}
	var versions [3]object
	for i, text := range [][]byte{before, after, current} {
		var err error
		if versions[i], err = decode("", text); err != nil {
			return nil, err
		}
	}
	return json.MarshalIndent(merge(versions[0], versions[1], versions[2]), "", "  ")
}

func merge(before, after, current object) object {
	merged := object{}
	maps.Copy(merged, current)
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(merged, key)
		}
	}
	for key, value := range after {
		inner, isObject := value.(object)
		theirs, both := current[key].(object)
		switch old, had := before[key]; {
		case had && reflect.DeepEqual(old, value):
		case isObject && both:
			was, _ := old.(object)
			merged[key] = merge(was, inner, theirs)
		default:
			merged[key] = value
		}
	}
	return merged
}
