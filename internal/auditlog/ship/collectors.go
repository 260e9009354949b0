package ship

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"github.com/unixagent/ua/audit"
)

// headOf dates a damaged line by now.
func headOf(line []byte) (e audit.Event, warns bool) {
	if json.Unmarshal(line, &e) != nil || e.Time.IsZero() {
		e = audit.Event{Time: time.Now()}
	}
	return e, slices.Contains([]string{audit.Denied, audit.Blocked, audit.Violation, audit.Bypassed, audit.InjectionDetected, ""}, e.Type)
}

// maxMessage is within rsyslog's default. On a stream it would read the rest of a longer one as messages of their own.
const maxMessage = 8000

// fit cuts the middle out of a long message, which keeps its place in the chain.
func fit(message []byte) []byte {
	const gap, tail = "[...]", 256
	if len(message) <= maxMessage {
		return message
	}
	return slices.Concat(message[:maxMessage-len(gap)-tail], []byte(gap), message[len(message)-tail:])
}

// toSyslog speaks RFC 5424, on a stream with RFC 6587's counts. The local socket gets the short form that journald reads.
func toSyslog(address string, lines [][]byte) error {
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	dialer, hostPort := &net.Dialer{Timeout: patience}, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"tls": "6514"}[u.Scheme], "514"))
	var conn net.Conn
	switch u.Scheme {
	case "unix":
		conn, err = dialer.Dial("unixgram", u.Path)
	case "tls":
		conn, err = (&tls.Dialer{NetDialer: dialer}).Dial("tcp", hostPort)
	default:
		conn, err = dialer.Dial(u.Scheme, hostPort)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	host, _ := os.Hostname()
	for _, line := range lines {
		const authpriv, warning, info = 10 << 3, 4, 6
		e, warns := headOf(line)
		priority := authpriv | map[bool]int{true: warning, false: info}[warns]
		message := fmt.Appendf(nil, "<%d>1 %s %s ua - %s - %s", priority, e.Time.Format("2006-01-02T15:04:05.000000Z07:00"), token(host), token(e.Type), line)
		if u.Scheme == "unix" {
			message = fmt.Appendf(nil, "<%d>%s ua: %s", priority, e.Time.Local().Format(time.Stamp), line)
		}
		if message = fit(message); u.Scheme == "tcp" || u.Scheme == "tls" {
			message = fmt.Appendf(nil, "%d %s", len(message), message)
		}
		_ = conn.SetDeadline(time.Now().Add(patience)) // it is open
		if _, err := conn.Write(message); err != nil {
			return err
		}
	}
	// Syslog acknowledges nothing, but a server that resets the stream has not read it all.
	if stream, ok := conn.(interface{ CloseWrite() error }); ok && u.Scheme != "unix" && stream.CloseWrite() == nil {
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		if _, err := io.Copy(io.Discard, conn); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
	}
	return nil
}

// token makes text fit a field of the header.
func token(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' }) {
		return "-"
	}
	return text
}

func textValue(text string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: text}}
}

// recordOf has the line as its body, and its short fields as attributes.
func recordOf(line []byte) *logspb.LogRecord {
	const short = 1024
	e, warns := headOf(line)
	r := &logspb.LogRecord{TimeUnixNano: uint64(e.Time.UnixNano()), ObservedTimeUnixNano: uint64(time.Now().UnixNano()), SeverityNumber: logspb.SeverityNumber_SEVERITY_NUMBER_INFO, Body: textValue(string(line))}
	if r.EventName = "ua." + cmp.Or(e.Type, "damaged"); warns {
		r.SeverityNumber = logspb.SeverityNumber_SEVERITY_NUMBER_WARN
	}
	var fields map[string]any
	_ = json.Unmarshal(line, &fields) // a damaged line has none
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if text, ok := fields[name].(string); ok && len(text) <= short {
			r.Attributes = append(r.Attributes, &commonpb.KeyValue{Key: "ua." + name, Value: textValue(text)})
		} else if number, ok := fields[name].(float64); ok {
			r.Attributes = append(r.Attributes, &commonpb.KeyValue{Key: "ua." + name, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: int64(number)}}})
		}
	}
	return r
}

// toOTLP speaks OTLP/HTTP with protobuf. The SDK's exporter would queue and drop by itself, and not tell what has arrived.
func toOTLP(address string, lines [][]byte) error {
	scope := &logspb.ScopeLogs{Scope: &commonpb.InstrumentationScope{Name: "ua.audit"}}
	for _, line := range lines {
		scope.LogRecords = append(scope.LogRecords, recordOf(line))
	}
	host, _ := os.Hostname()
	resource := &resourcepb.Resource{Attributes: []*commonpb.KeyValue{{Key: "service.name", Value: textValue("ua")}, {Key: "host.name", Value: textValue(host)}}}
	// LogsData is an ExportLogsServiceRequest on the wire.
	body, err := proto.Marshal(&logspb.LogsData{ResourceLogs: []*logspb.ResourceLogs{{Resource: resource, ScopeLogs: []*logspb.ScopeLogs{scope}}}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1/logs")+"/v1/logs", bytes.NewReader(body))
	if err != nil {
		return err
	}
	for pair := range strings.SplitSeq(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_LOGS_HEADERS"), os.Getenv("OTEL_EXPORTER_OTLP_HEADERS")), ",") {
		if name, value, found := strings.Cut(pair, "="); found {
			decoded, _ := url.PathUnescape(value)
			request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(cmp.Or(decoded, value)))
		}
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	response.Body.Close()
	if half := len(lines) / 2; response.StatusCode == http.StatusRequestEntityTooLarge && half > 0 {
		if err := toOTLP(address, lines[:half]); err != nil {
			return err
		}
		return toOTLP(address, lines[half:])
	} else if response.StatusCode/100 != 2 {
		return errors.New("the collector answers " + response.Status)
	}
	return nil
}
