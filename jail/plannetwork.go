package jail

// addNetwork adds what commands need to reach the outside through the supervisor.
func (p *planner) addNetwork() {
	// With no such file, resolvers ask the loopback anyway.
	if f := p.resolve("/etc/resolv.conf"); f.exists && p.shows(f.path) {
		p.add(entry{Kind: text, Path: f.path, Source: "nameserver 127.0.0.1\n", Writer: never})
	}
}

func (p *planner) showAll(names []string) {
	for _, name := range names {
		if path, ok := p.expand(name); ok {
			p.show(path)
		}
	}
}
