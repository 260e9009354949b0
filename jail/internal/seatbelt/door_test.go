package seatbelt

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"
)

func TestTheDoorGoesByTheSecret(t *testing.T) {
	door, err := OpenDoor()
	if err != nil {
		t.Fatal(err)
	}
	defer door.Close()
	answering := func(status int) func(net.Conn) {
		return func(conn net.Conn) {
			defer conn.Close()
			if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil && r.Host == "a.example" {
				fmt.Fprintf(conn, "HTTP/1.0 %d x\r\n\r\n", status)
			}
		}
	}
	first, _ := door.Admit(answering(201))
	second, _ := door.Admit(answering(202))
	ended, revoke := door.Admit(answering(203))
	revoke()
	for secret, want := range map[string]int{first: 201, second: 202, ended: 407, "guess": 407, "": 407} {
		proxy := &url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", door.Port())}
		if secret != "" {
			proxy.User = url.UserPassword("ua", secret)
		}
		client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
		reply, err := client.Get("http://a.example/")
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("%q: got %d, want %d", secret, reply.StatusCode, want)
		}
	}
}
