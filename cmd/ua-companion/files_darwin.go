package main

import "errors"

func serveFiles([]string) error { return errors.New("file rules need FUSE, and so Linux") }
