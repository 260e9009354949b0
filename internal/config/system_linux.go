package config

// idleHere names the keys of [sandbox] that this system does not act on.
func idleHere(Sandbox) (why string, names []string) {
	return "except on macOS", []string{"mach_services", "lima_instance"}
}
