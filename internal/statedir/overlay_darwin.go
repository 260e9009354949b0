package statedir

// CanLayer is false, since macOS has no overlays.
func (h *Held) CanLayer() bool { return false }
