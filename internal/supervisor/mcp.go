package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/llm/mcp"
	"github.com/unixagent/ua/netproxy"
)

// MCPServer is one to stand in front of: a command, or else a URL.
type MCPServer struct {
	Name    string
	Command []string
	URL     string
	Headers []string // each as "Name: value"
}

// front is one client's way to one MCP server.
type front struct {
	MCPServer
	s      *Session
	env    []string // the client's
	in     io.Reader
	out    *os.File
	errors io.Writer
	summon func(command string)
}

// FrontMCP serves the client on ua's own streams, and returns the status to end with.
func FrontMCP(o Options, server MCPServer) (int, error) {
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // so that a client which has gone is a failed write
	dir, workspace, err := locate(o)
	if err != nil && !errors.Is(err, errNoWorkspace) { // a desktop client starts its servers in the home
		return 0, err
	}
	if o.Config, err = o.Config.ForProject(workspace); err != nil {
		return 0, err
	}
	f := &front{MCPServer: server, env: os.Environ(), in: os.Stdin, out: os.Stdout, errors: terminal.Open().Output(os.Stderr)}
	return f.serve(ctx, o, dir, workspace)
}

func (f *front) serve(ctx context.Context, o Options, dir, workspace string) (status int, err error) {
	if err := config.CheckServerName(f.Name); err != nil {
		return 0, err
	}
	header, err := f.checkRemote(o.Config)
	if err != nil {
		return 0, err
	}
	ctx = untilUnread(ctx, f.out)
	o = f.confine(o, dir, workspace)
	if f.s, err = open(o, os.Environ(), func(Options) (string, string, error) { return dir, workspace, nil }); err != nil {
		return 0, err
	}
	s, c := f.s, &o.Config.MCP
	defer func() { err = cmp.Or(err, s.Close()) }()
	s.remarks, s.asker.summon = f.errors, f.summon
	s.readyForModel()
	options := mcp.Options{
		Name: f.Name, In: f.in, Out: f.out, URL: f.URL, Header: header,
		Forbids: f.forbids, Asks: func(tool string) bool { return c.Asks(f.Name, tool) }, FailClosed: c.FailClosed,
		DataDir: s.Config.DataDir, AutoTrustFirst: c.AutoTrustFirst, OnChange: c.OnChange,
		CallsPerMinute: s.server.CallsPerMinute, Burst: s.server.Burst, MaxMessageBytes: c.MaxMessageMB << 20, ConfigFile: s.Config.File,
		Approve: f.approve, Review: s.server.review, Redact: s.redactor.Redact, Log: s.record, Warn: func(text string) { say(f.errors, text) },
	}
	if f.URL != "" {
		for _, line := range f.Headers { // a server may repeat one
			if words := strings.Fields(line); len(words[len(words)-1]) >= shortestKey && !strings.Contains(words[len(words)-1], "/") {
				s.redactor.Add("authorization", words[len(words)-1])
			}
		}
		for _, warning := range s.Config.Warnings {
			say(f.errors, warning)
		}
		return 0, mcp.Serve(ctx, options)
	}
	if options.FromServer, options.ToServer, err = s.server.start(f); err != nil {
		return 0, err
	}
	err = mcp.Serve(ctx, options)
	if status = s.server.stop(); errors.Is(err, mcp.ErrServerEnded) {
		return status, nil
	}
	return 0, err
}

// untilUnread ends when nobody can read a stream any more, as when its client was killed in mid-call.
func untilUnread(ctx context.Context, stream *os.File) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	raw, _ := stream.SyscallConn() // it is not nil
	go func() {
		for ctx.Err() == nil {
			_ = raw.Control(func(fd uintptr) { // the caller ends ctx before it closes the stream
				if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, 250); n > 0 {
					cancel()
				}
			})
		}
		cancel()
	}()
	return ctx
}

// checkRemote holds a URL to the settings that forbid hosts, and returns its headers.
func (f *front) checkRemote(c *config.Config) (http.Header, error) {
	if f.URL == "" {
		return nil, nil
	}
	u, err := url.Parse(f.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--url: the value must be a URL that begins with http:// or https://")
	}
	host, err := netproxy.CanonicalHost(u.Hostname())
	port, _ := strconv.ParseUint(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]), 10, 16)
	if _, denied := netproxy.Match(c.Sandbox.DeniedDomains, netproxy.Destination{Host: host, Port: uint16(port)}); err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	} else if denied {
		return nil, fmt.Errorf("refused the server at %s (rule denied_domains). The user can take it out of sandbox.denied_domains", u.Host)
	} else if c.Sandbox.Network == "none" {
		return nil, fmt.Errorf(`refused the server at %s (rule sandbox.network). The user can set sandbox.network = "proxy"`, u.Host)
	}
	header := http.Header{}
	for _, line := range f.Headers {
		name, value, found := strings.Cut(line, ":")
		if !found || name == "" || strings.ContainsAny(name, " \t") {
			return nil, errors.New("--header: write it as 'Name: value'")
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return header, nil
}

func (f *front) forbids(tool string) (rule, remedy string) {
	switch rule = f.s.Config.MCP.Forbids(f.Name, tool); rule {
	case "mcp.denied_tools":
		remedy = "take it out of mcp.denied_tools"
	case "mcp.allowed_tools":
		remedy = fmt.Sprintf("add { server = %q, tool = %.100q } to mcp.allowed_tools", f.Name, tool)
	}
	return rule, "Do not retry; tell the user, who can " + remedy + " in " + f.s.Config.File + "."
}

// approve readies the jail for a call, and asks about it if the config says so. A lasting yes is to the tool.
func (f *front) approve(ctx context.Context, tool, arguments string) error {
	s := f.s
	if !s.Config.MCP.Asks(f.Name, tool) {
		return s.beforeScript()
	}
	const rule = "mcp.ask_tools"
	text := strings.TrimSpace(join([]string{"mcp", f.Name, tool}) + " " + arguments)
	part := guard.Command{Text: text, Class: guard.Write, Action: guard.Ask, Rule: rule, Reason: "calls a tool that needs a question"}
	v := guard.Verdict{Class: part.Class, Action: guard.Ask, Commands: []guard.Command{part}}
	w := &worker{s: s, source: "mcp " + f.Name, setup: wire.Setup{Kind: wire.Driven}}
	s.asker.turn.Lock()
	answer := w.ask(ctx, question.Question{Items: []question.Item{{Script: text, Verdict: v}}, Dir: s.dir, Single: true},
		terms{credential: fmt.Sprintf("the tool %q of the MCP server %s", tool, f.Name)})
	s.asker.turn.Unlock()
	e := audit.Event{Type: audit.Approved, Server: f.Name, Tool: tool, Command: secrets.Shorten(text, maxLogged), Rule: rule, Method: cmp.Or(answer.method, "user")}
	if answer.Answer == question.Yes {
		return cmp.Or(s.record(e), s.beforeScript())
	}
	e.Type, e.Remedy = audit.Denied, "The user can take it out of mcp.ask_tools in "+s.Config.File+"."
	if e.Method, e.Reason = s.whyNot(answer); answer.id != "" {
		e.Remedy = fmt.Sprintf("Ask the user to run `ua approve %s` in a terminal, and then retry this exact call.", answer.id)
	}
	_ = s.record(e) // it is refused either way
	return fmt.Errorf("it needs a yes, and %s (rule %s). %s", e.Reason, rule, e.Remedy)
}

// VisitMCP has the supervisor of a `ua run` serve the client on ua's own streams.
func VisitMCP(conn *wire.Conn, server MCPServer) (int, error) {
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	var reply hubSays
	if err := cmp.Or(conn.Send(hello{Wants: toFront, MCP: server, Env: os.Environ(), Dir: dir}), conn.Send(clientSays{Op: begin}, os.Stdin, os.Stdout, os.Stderr), receive(conn, &reply)); err != nil {
		return 0, fmt.Errorf("%w: %w", errTurnedAway, err)
	} else if reply.Message != "" {
		return 0, errors.New(reply.Message)
	}
	return reply.Exit.Status, nil
}

// frontMCP is the other side of VisitMCP. It lasts as long as that process does.
func (t *toolRun) frontMCP(conn *wire.Conn, hi hello) {
	t.fronting.RLock()
	defer t.fronting.RUnlock()
	streams, err := conn.Receive(new(clientSays))
	defer wire.CloseAll(streams)
	if err != nil || len(streams) != 3 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_ = receive(conn, new(clientSays)) // it says no more
		cancel()
	}()
	f := &front{MCPServer: hi.MCP, env: t.callEnviron(hi.Env), in: streams[0], out: streams[1], errors: t.s.terminal.Output(streams[2]), summon: t.summon}
	o := t.s.Options
	o.within = t.s
	status, err := f.serve(ctx, o, hi.Dir, t.s.workspace)
	if err != nil {
		turnAway(conn, err)
	} else {
		_ = conn.Send(hubSays{Op: finished, Exit: Exit{Status: status}}) // the client may have gone
	}
}
