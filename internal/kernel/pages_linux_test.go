package kernel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestUnmapReadPagesKeepsWhatWasWritten(t *testing.T) {
	mapped := func(name string) []byte {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte("file"), 0o600); err != nil {
			t.Fatal(err)
		}
		f, _ := os.Open(path) // Mmap reports it
		defer f.Close()
		page, err := unix.Mmap(int(f.Fd()), 0, 4, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
		if err != nil {
			t.Fatal(err)
		}
		return page
	}
	resident := func(name string) bool {
		maps, _ := os.ReadFile("/proc/self/smaps")
		_, rest, _ := strings.Cut(string(maps), "/"+name+"\n")
		_, rest, _ = strings.Cut(rest, "Rss:")
		return strings.Fields(rest)[0] != "0"
	}
	read, written := mapped("only read"), mapped("written")
	copy(written, "ours")
	for _, page := range [][]byte{read, written} {
		if err := unix.Mprotect(page, unix.PROT_READ); err != nil {
			t.Fatal(err)
		}
	}
	if string(read) != "file" || !resident("only read") {
		t.Fatal("a page that was read is not resident")
	}
	if UnmapReadPages(); resident("only read") || string(read) != "file" || string(written) != "ours" {
		t.Errorf("resident: %v, contents: %q and %q", resident("only read"), read, written)
	}
}
