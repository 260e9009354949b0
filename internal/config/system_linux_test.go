package config

import (
	"strings"
	"testing"
)

func TestTheKeysForMacOSAreTheUsersAndWarnHere(t *testing.T) {
	const text = "[sandbox]\nlima_instance = 'vm'\nmach_services = ['a.b']\n"
	c := mustLoad(t, files{"config.toml": text})
	equal(t, []any{c.Sandbox.LimaInstance, c.Sandbox.MachServices}, []any{"vm", []string{"a.b"}})
	equal(t, strings.Count(strings.Join(c.Warnings, "\n"), "has no effect except on macOS"), 2)

	c, workspace := project(t, nil, text)
	_, _, err := c.Trust(workspace)
	must(t, err)
	got := laid(t, c, workspace).Sandbox
	equal(t, []any{got.LimaInstance, len(got.MachServices)}, []any{"", 0})
}
