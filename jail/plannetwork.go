package jail

import "path/filepath"

// addNetwork adds what commands need to reach the outside through the supervisor.
func (p *planner) addNetwork() {
	// With no such file, resolvers ask the loopback anyway.
	if f := p.resolve("/etc/resolv.conf"); f.exists && p.shows(f.path) {
		p.add(entry{Kind: text, Path: f.path, Source: "nameserver 127.0.0.1\n", Writer: never})
	}
	p.showAll(certificateFiles)
	if source := filepath.Join(p.spec.State, filepath.Base(SettingsDir)); ensureDir(source) == nil {
		p.add(entry{Kind: bind, Path: SettingsDir, Source: resolver{}.resolve(source).path, Writer: never})
	}
}

func (p *planner) showAll(names []string) {
	for _, name := range names {
		if path, ok := p.expand(name); ok {
			p.show(path)
		}
	}
}
