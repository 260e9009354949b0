package config

func idleHere(s Sandbox) (why string, names []string) {
	if !s.Enabled || s.Mode == "off" {
		return "", nil
	}
	return "on macOS", []string{"host_ports", "unix_sockets", "published_ports", "secret_readers"}
}
