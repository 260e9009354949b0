package gateway

import (
	"encoding/json"
	"go/build"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
)

// BenchmarkGateway sends each request straight to the server and through the gateway, with a real log.
func BenchmarkGateway(t *testing.B) {
	paths, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src/net/*/*.go"))
	var messages []any
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		messages = append(messages, map[string]string{"role": "user", "content": string(text)})
	}
	large, _ := json.Marshal(map[string]any{"messages": messages})
	for name, body := range map[string]string{"small": `{"model":"m","messages":[{"role":"user","content":"write to ann@corp.io"}]}`, "source": string(large)} {
		t.Run(name, func(t *testing.B) {
			log, err := audit.Open(audit.Options{Path: t.TempDir() + "/audit.jsonl", Redact: new(secrets.Redactor).Redact})
			b := newBench(t, Options{Log: log.Write}, says("data: {}\n\n"))
			b.must(err)
			defer log.Close()
			var direct, through time.Duration
			for t.Loop() {
				for base, total := range map[string]*time.Duration{b.upstream: &direct, b.base: &through} {
					started := time.Now()
					b.firstByte(base, body)
					*total += time.Since(started)
				}
			}
			t.ReportMetric(float64(through)/float64(direct), "times-direct")
			t.ReportMetric((through-direct).Seconds()*1000/float64(t.N), "ms-added")
			t.ReportMetric(float64(len(body)*t.N)/1e6/through.Seconds(), "MB/s")
		})
	}
}
