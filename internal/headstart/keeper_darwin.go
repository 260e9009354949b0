package headstart

// DismissKeeper has nothing to end on macOS.
func DismissKeeper() {}
