package serveapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/datafile"
)

// Client is the way to one server.
type Client struct {
	URL    string `json:"url"`
	Key    string `json:"key"`
	CAFile string `json:"ca_file,omitempty"`
}

// Configured returns the server that the config names.
func Configured(c *config.Config) (client Client, err error) {
	if c.Approval.Server == config.LocalServer {
		if client, runs := Local(c.DataDir); runs {
			return client, nil
		}
		return client, errors.New("no `ua serve` that takes API keys runs on this machine")
	}
	client = Client{URL: strings.TrimRight(c.Approval.Server, "/"), Key: os.Getenv(config.ServerKeyVariable), CAFile: c.Approval.ServerCAFile}
	if c.Approval.ServerKeyFile != "" {
		client.Key, err = datafile.ReadText(c.Approval.ServerKeyFile)
	}
	if client.Key = strings.TrimSpace(client.Key); err == nil && client.Key == "" {
		err = errors.New("there is no key for approval.server: set approval.server_key_file or " + config.ServerKeyVariable)
	}
	return client, err
}

// localPath is locked while its server runs, so that nobody who takes the port afterwards is believed.
func localPath(dataDir string) string { return filepath.Join(dataDir, "serve", "local.json") }

// Local returns this user's own server, if one runs.
func Local(dataDir string) (c Client, runs bool) {
	f, err := os.Open(localPath(dataDir))
	if err != nil {
		return c, false
	}
	defer datafile.Unlock(f)
	runs = errors.Is(datafile.Lock(f, unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) && json.NewDecoder(f).Decode(&c) == nil
	return c, runs
}

// Announce makes c the local server until the file is closed. It fails if there is one.
func (c Client) Announce(dataDir string) (*os.File, error) {
	if other, runs := Local(dataDir); runs {
		return nil, errors.New("`ua serve` runs already, at " + other.URL)
	}
	text, _ := json.Marshal(c)
	if err := datafile.Replace(localPath(dataDir), text); err != nil {
		return nil, err
	}
	f, err := os.Open(localPath(dataDir))
	if err != nil {
		return nil, err
	}
	return f, datafile.Lock(f, unix.LOCK_EX)
}

// A poll is answered within pollSecs, so a server that takes much longer is lost.
const (
	pollSecs = 10
	patience = 10 * time.Second
)

// Ask submits a question and waits for its end. An error is a no.
func (c Client) Ask(ctx context.Context, q Question, submitted func()) (s Status, err error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	defer transport.CloseIdleConnections()
	if c.CAFile != "" {
		pem, err := datafile.ReadText(c.CAFile)
		if transport.TLSClientConfig = (&tls.Config{RootCAs: x509.NewCertPool()}); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return s, cmp.Or(err, errors.New(c.CAFile+" holds no certificate"))
		}
	}
	q.MakeVisible() // JSON would lose the bytes that are not UTF-8
	body, _ := json.Marshal(q)
	if s, err = c.do(ctx, transport, http.MethodPost, "", body, patience); err != nil {
		return Status{}, err
	}
	path, digest := "/"+url.PathEscape(s.ID), fmt.Sprintf("%x", sha256.Sum256(body))
	submitted()
	waiting, cancel := context.WithTimeout(ctx, time.Duration(q.TimeoutSecs)*time.Second+time.Second)
	defer cancel()
	polls := rate.NewLimiter(10, 1) // a server that does not wait must not make us spin
	for err == nil && s.State == Waiting {
		time.Sleep(polls.Reserve().Delay())
		s, err = c.do(waiting, transport, http.MethodGet, fmt.Sprint(path, "?wait=", pollSecs), nil, patience+pollSecs*time.Second)
	}
	switch {
	case waiting.Err() != nil && err != nil:
		_, _ = c.do(context.WithoutCancel(ctx), transport, http.MethodDelete, path, nil, time.Second) // it also notices that nobody polls
		return Status{State: Expired}, ctx.Err()
	case err != nil:
		return Status{}, err
	case s.State == Approved && (s.Digest != digest || s.Proof < q.Proof):
		return Status{}, errors.New("its yes is for another question, or lacks the proof")
	}
	return s, nil
}

func (c Client) do(ctx context.Context, transport http.RoundTripper, method, path string, body []byte, limit time.Duration) (s Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.URL+"/api/v1/questions"+path, bytes.NewReader(body))
	if err != nil {
		return s, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Key}, "Content-Type": {"application/json"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return s, fmt.Errorf("it cannot be reached: %w", err)
	}
	defer response.Body.Close()
	reply := json.NewDecoder(io.LimitReader(response.Body, 64<<10))
	if response.StatusCode/100 == 2 {
		err = reply.Decode(&s)
		return s, err
	}
	var f Failure
	_ = reply.Decode(&f) // the status will do
	return s, fmt.Errorf("it answers: %.300s", cmp.Or(f.Error, response.Status))
}
