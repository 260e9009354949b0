package main

import "github.com/unixagent/ua/internal/fileserver"

func serveFiles(args []string) error { return fileserver.Main(args) }
