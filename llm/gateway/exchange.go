package gateway

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// maxBody is more than either provider takes.
const maxBody = 64 << 20

// exchange is one request and its reply.
type exchange struct {
	g       *Gateway
	route   *route
	event   audit.Event // what all its lines have
	started time.Time
	sent    int64
	spends  bool // tokens
}

// refusal is a request that does not go on.
type refusal struct {
	status               int
	rule, reason, remedy string
}

const noRemedy = "No setting allows it while the gateway is on."

func uninspectable(status int, why string) *refusal {
	return &refusal{status, "dlp", "its body cannot be inspected: " + why, noRemedy}
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	found, known := g.routes.Load(name)
	if !known {
		fail(w, http.StatusNotFound, "this is no base URL of this run")
		return
	} else if r.Header.Get("Upgrade") == "websocket" { // at this status, clients fall back to HTTP
		fail(w, http.StatusUpgradeRequired, "a WebSocket cannot be inspected; use HTTP")
		return
	}
	_, escaped, _ := strings.Cut(r.URL.EscapedPath()[1:], "/")
	r.URL.Path, r.URL.RawPath = "/"+rest, "/"+escaped
	x := &exchange{g: g, route: found.(*route), started: time.Now()}
	x.event = audit.Event{Iteration: int(g.requests.Add(1)), Command: r.Method + " " + r.URL.Path}
	x.event.Kind, x.spends = dialectOf(r)
	body, no := x.admit(r)
	if no == nil {
		x.forward(w, r, body)
		return
	}
	e := x.event
	e.Type, e.Rule, e.Reason, e.Remedy = audit.Blocked, no.rule, no.reason, no.remedy
	_ = g.o.Log(e) // it is refused either way
	w.Header().Set("X-Should-Retry", "false")
	fail(w, no.status, fmt.Sprintf("refused a request to the model: %s (rule %s). %s", no.reason, no.rule, no.remedy))
	if no.status == http.StatusPaymentRequired {
		g.o.Spent()
	}
}

// fail answers in the form of both providers' errors.
func fail(w http.ResponseWriter, status int, message string) {
	kind := map[int]string{http.StatusUnauthorized: "authentication_error", http.StatusBadGateway: "api_error"}[status]
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"code":"ua_gateway","message":%s}}`, cmp.Or(kind, "invalid_request_error"), jsonedit.Quote("ua: "+message))
}

// dialectOf also tells whether the request has a model write.
func dialectOf(r *http.Request) (dialect string, generates bool) {
	for _, d := range [][2]string{{"/messages", "anthropic_messages"}, {"/chat/completions", "openai_chat"}, {"/responses", "openai_responses"}} {
		if strings.Contains(r.URL.Path+"/", d[0]+"/") {
			return d[1], r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, d[0])
		}
	}
	return "other", false
}

// admit returns the body that may go on, once that is logged.
func (x *exchange) admit(r *http.Request) (body []byte, no *refusal) {
	o := x.g.o
	switch used := x.g.tokens.Load(); {
	case r.Method == http.MethodTrace || r.Method == http.MethodConnect || strings.Contains(r.URL.Path, "..") && path.Clean(r.URL.Path) != r.URL.Path:
		return nil, &refusal{http.StatusBadRequest, "dlp", "it is no request to the provider's API", noRemedy}
	case !x.route.authorise(r.Header):
		return nil, &refusal{http.StatusUnauthorized, "stand-in", "its key stands in for that of another run or another upstream", "Use the key that came with this base URL."}
	case o.TokenBudget > 0 && used >= o.TokenBudget:
		return nil, &refusal{
			http.StatusPaymentRequired, "llm.token_budget", fmt.Sprintf("the run has used %d tokens, and its budget is %d", used, o.TokenBudget),
			"The user can raise it with --token-budget, or llm.token_budget in " + o.ConfigFile + ".",
		}
	}
	if body, no = readBody(r); no != nil {
		return nil, no
	}
	var seen inspection
	if len(body) > 0 {
		if seen, no = x.g.inspect(body); no != nil {
			return nil, no
		}
	}
	x.g.redactions.Add(int64(len(seen.found)))
	x.event.Model, x.sent = seen.model, int64(len(seen.clean))
	e := x.event
	e.Type, e.Address, e.BytesSent, e.Redactions, e.Body = audit.LLMRequest, x.route.target(r.Header).Host, &x.sent, seen.total, seen.logged
	err := o.Log(e)
	for _, f := range seen.found[:min(len(seen.found), maxFindings)] {
		e := x.event
		e.Type, e.Kind, e.Field = audit.SecretFiltered, f.kind, f.field
		err = cmp.Or(err, o.Log(e))
	}
	if err != nil {
		return nil, &refusal{http.StatusInternalServerError, "audit", err.Error(), "Nothing goes to the model unlogged."}
	}
	return seen.clean, nil
}

func readBody(r *http.Request) ([]byte, *refusal) {
	tooLarge := uninspectable(http.StatusRequestEntityTooLarge, fmt.Sprintf("it is larger than %d MB", maxBody>>20))
	if r.ContentLength > maxBody {
		return nil, tooLarge
	}
	var from io.Reader = r.Body
	var err error
	switch encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ", ")); encoding {
	case "", "identity":
	case "gzip":
		from, err = gzip.NewReader(from)
	default:
		return nil, uninspectable(http.StatusUnsupportedMediaType, fmt.Sprintf("it is encoded as %.40q, and only gzip is read", encoding))
	}
	body := bytes.NewBuffer(make([]byte, 0, max(0, r.ContentLength)+bytes.MinRead))
	if err == nil {
		_, err = body.ReadFrom(io.LimitReader(from, maxBody+1))
	}
	if err != nil {
		return nil, uninspectable(http.StatusBadRequest, err.Error())
	} else if body.Len() > maxBody {
		return nil, tooLarge
	}
	return body.Bytes(), nil
}

func (x *exchange) forward(w http.ResponseWriter, r *http.Request, body []byte) {
	reply := newReply(x, r.Method == http.MethodPost)
	defer reply.log()
	w.Header()["Content-Type"] = nil // or the server would guess one
	proxy := httputil.ReverseProxy{
		Transport: x.g.transport, FlushInterval: -1, ErrorLog: x.g.server.ErrorLog,
		Rewrite: func(p *httputil.ProxyRequest) {
			target, out := x.route.target(r.Header), p.Out
			p.SetURL(target)
			if password, _ := target.User.Password(); target.User != nil && out.Header.Get("Authorization") == "" {
				out.SetBasicAuth(target.User.Username(), password)
			}
			for _, name := range []string{"Content-Encoding", "Expect", "Upgrade", "Connection"} {
				out.Header.Del(name)
			}
			out.Header.Set("Accept-Encoding", "identity") // so that the reply can be counted
			out.Body, out.ContentLength, out.TransferEncoding, out.Trailer = nil, int64(len(body)), nil, nil
			if len(body) > 0 {
				out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
				out.Body, _ = out.GetBody()
			}
		},
		ModifyResponse: func(response *http.Response) error {
			err := x.screen(response)
			reply.watch(response)
			return err
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			reply.failure, _ = x.g.o.Redact(fmt.Sprintf("the request to %s failed: %v", x.route.target(r.Header).Host, err))
			fail(w, http.StatusBadGateway, reply.failure)
		},
	}
	proxy.ServeHTTP(w, r)
}

// screen keeps two things from the client: a redirect, where it would send the body as it has it, and the key.
func (x *exchange) screen(response *http.Response) error {
	const maxError = 1 << 20
	if response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		return errors.New("it was redirected, past the gateway. Set the base URL to " + response.Header.Get("Location"))
	} else if response.StatusCode < http.StatusBadRequest || response.ContentLength == 0 || strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return nil
	}
	head, err := io.ReadAll(io.LimitReader(response.Body, maxError))
	text := x.route.conceal(string(head))
	if response.ContentLength > 0 {
		response.ContentLength += int64(len(text) - len(head))
		response.Header.Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	}
	response.Body = readCloser{io.MultiReader(strings.NewReader(text), response.Body), response.Body}
	return err
}

type readCloser struct {
	io.Reader
	io.Closer
}
