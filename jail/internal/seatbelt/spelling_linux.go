package seatbelt

// spelling has nothing to do where a file without links in its path has one name.
func spelling(path string) string { return path }
