// Command download measures a download into the jail beside the same one
// outside, by each road, from a server on the loopback.
//
//	go run ./scripts/download [-mb N] PATH-TO-UA
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const runs = 5

// roads are curl's options for each. The first is outside the jail.
var roads = [][2]string{
	{"outside", ""}, {"direct", ""}, {"CONNECT", `--noproxy '' --proxytunnel`}, {"SOCKS5", `--noproxy '' --socks5 "${HTTP_PROXY#http://}"`}, {"HTTP", `--noproxy ''`},
}

func main() {
	log.SetFlags(0)
	megabytes := flag.Int("mb", 1024, "the size of the download")
	if flag.Parse(); flag.NArg() != 1 || *megabytes < 1 {
		log.Fatal("usage: download [-mb N] PATH-TO-UA")
	}
	if err := measure(flag.Arg(0), *megabytes); err != nil {
		log.Fatal(err)
	}
}

func measure(ua string, megabytes int) error {
	ua, err := filepath.Abs(ua)
	if err != nil {
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(megabytes<<20))
		for block, i := make([]byte, 1<<20), 0; i < megabytes; i++ {
			_, _ = w.Write(block) // curl reports it
		}
	}))
	defer server.Close()
	home, err := os.MkdirTemp("", "ua-download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	config, port := filepath.Join(home, "config.toml"), server.URL[strings.LastIndex(server.URL, ":")+1:]
	if err := errors.Join(os.Mkdir(home+"/project", 0o700), os.WriteFile(config, []byte("sandbox.host_ports = ["+port+"]"), 0o600)); err != nil {
		return err
	}
	speeds, memory := make([][]float64, len(roads)), make([]int64, len(roads))
	for range runs {
		for i, road := range roads {
			script := "curl -fsS -o /dev/null -w '%{speed_download}' " + road[1] + " " + server.URL
			cmd := exec.Command(ua, "sh", "--config", config, "--allow", "network", "-c", script)
			if i == 0 {
				cmd = exec.Command("sh", "-c", script)
			}
			cmd.Dir, cmd.Env, cmd.Stderr = home+"/project", []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, os.Stderr
			out, err := cmd.Output()
			speed, parseErr := strconv.ParseFloat(string(out), 64)
			if err = errors.Join(err, parseErr); err != nil {
				return fmt.Errorf("%s: %w", road[0], err)
			}
			speeds[i], memory[i] = append(speeds[i], speed/(1<<20)), max(memory[i], cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		}
	}
	fmt.Printf("%-8s %10s %6s %12s\n", "", "median", "ratio", "peak memory")
	for i, road := range roads {
		slices.Sort(speeds[i])
		fmt.Printf("%-8s %5.0f MB/s %6.2f %9.1f MB\n", road[0], speeds[i][runs/2], speeds[i][runs/2]/speeds[0][runs/2], float64(memory[i])/1024)
	}
	return nil
}
