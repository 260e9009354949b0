package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/logview"
	"github.com/unixagent/ua/internal/testenv"
	"github.com/unixagent/ua/internal/testmodel"
)

const (
	personal = "ann@corp.io, (415) 867-5309, 4111 1111 1111 1111, 536-90-4399, E-123456"
	redacted = "[REDACTED:email], [REDACTED:phone], [REDACTED:credit_card], [REDACTED:ssn], [REDACTED:employee]"
	patterns = "[dlp]\npatterns.employee = 'E-\\d{6}'\n"
)

// askWithSDK is a tool that is built on an official SDK, and takes its settings from the environment.
func askWithSDK(dialect, text string) error {
	ctx, viaAnthropic, viaOpenAI := context.Background(), anthropic.NewClient(), openai.NewClient()
	switch dialect {
	case "messages":
		stream := viaAnthropic.Messages.NewStreaming(ctx, anthropic.MessageNewParams{
			Model: testmodel.Model, MaxTokens: 99, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(text))},
		})
		for stream.Next() {
			fmt.Print(stream.Current().Delta.Text)
		}
		return stream.Err()
	case "chat":
		stream := viaOpenAI.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{Model: testmodel.Model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}})
		for stream.Next() {
			for _, choice := range stream.Current().Choices {
				fmt.Print(choice.Delta.Content)
			}
		}
		return stream.Err()
	case "responses":
		stream := viaOpenAI.Responses.NewStreaming(ctx, responses.ResponseNewParams{Model: testmodel.Model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(text)}})
		for stream.Next() {
			fmt.Print(stream.Current().Delta)
		}
		return stream.Err()
	}
	return errors.ErrUnsupported
}

// serveDialects points the machine at a model that is busy at each first try, and then greets.
func (m *machine) serveDialects() (bodies chan string) {
	bodies = make(chan string, 100)
	replies := map[string][]string{
		"/v1/messages": {
			"event: message_start\n" + `data: {"type":"message_start","message":{"usage":{"input_tokens":40,"cache_read_input_tokens":60}}}`,
			"event: content_block_delta\n" + `data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"Hello."}}`,
			"event: message_delta\n" + `data: {"type":"message_delta","usage":{"output_tokens":7}}`,
		},
		"/v1/chat/completions": {
			`data: {"choices":[{"delta":{"content":"Hello."}}]}`, `data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":60}}}`, "data: [DONE]",
		},
		"/v1/responses": {
			`data: {"type":"response.output_text.delta","delta":"Hello."}`,
			`data: {"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":60}}}}`,
		},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Header.Get("X-Api-Key") != testmodel.Key && r.Header.Get("Authorization") != "Bearer "+testmodel.Key:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Header.Get("X-Stainless-Retry-Count") == "0":
			w.Header().Set("Retry-After-Ms", "1")
			w.Header().Set("X-Should-Retry", "true")
			w.WriteHeader(http.StatusTeapot) // which only those headers make it try again
		default:
			bodies <- string(body)
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, strings.Join(replies[r.URL.Path], "\n\n"), "\n\n")
		}
	}))
	m.t.Cleanup(server.Close)
	m.env = append(m.env, "ANTHROPIC_BASE_URL="+server.URL, "OPENAI_BASE_URL="+server.URL+"/v1", "ANTHROPIC_API_KEY="+testmodel.Key, "OPENAI_API_KEY="+testmodel.Key)
	return bodies
}

func (m *machine) usage(args ...string) (totals []logview.Total) {
	for line := range strings.Lines(m.run(m.command("ua", append([]string{"usage", "--json"}, args...)...)).stdout) {
		totals = append(totals, logview.Total{})
		must(m.t, json.Unmarshal([]byte(line), &totals[len(totals)-1]))
	}
	return totals
}

func (m *machine) logLacks(texts ...string) {
	m.t.Helper()
	log, err := os.ReadFile(m.home + "/.local/share/unixagent/audit.jsonl")
	must(m.t, err)
	for _, text := range texts {
		equal(m.t, "the log has "+text, strings.Contains(string(log), text), false)
	}
}

func TestOfficialSDKsThroughTheGateway(t *testing.T) {
	for dialect, field := range map[string]string{"messages": "messages[0].content[0].text", "chat": "messages[0].content", "responses": "input"} {
		t.Run(dialect, func(t *testing.T) {
			m := newMachine(t)
			m.configure(patterns)
			bodies := m.serveDialects()
			m.expect("without it", m.run(m.command("ua", "run", "--", "probe", "sdk", dialect, personal)), 0, "Hello.")
			m.expect("with it", m.run(m.command("ua", "run", "--dlp", "--", "probe", "sdk", dialect, personal)), 0, "Hello.", "model requests: 2, redactions: 5, tokens: 107")
			if len(bodies) != 2 {
				t.Fatalf("the model got %d requests", len(bodies))
			}
			plain := <-bodies
			equal(t, "body", <-bodies, strings.Replace(plain, personal, redacted, 1))
			equal(t, "field", m.logged(audit.SecretFiltered)[0].Field, field)
			equal(t, "reply", m.logged(audit.LLMResponse)[1].Body, "Hello.")
			equal(t, "usage", m.usage("--by", "model")[0], logview.Total{Model: testmodel.Model, Requests: 1, Input: 100, Cached: 60, Output: 7})
			m.logLacks("corp.io", "4111 1111", testmodel.Key)
		})
	}
}

func TestTheToolHoldsAStandIn(t *testing.T) {
	testenv.Need(t, "curl")
	m := newMachine(t, "ANTHROPIC_SPARE="+testmodel.Key)
	m.serveDialects()
	look := []string{"--", "awk", "1", "/proc/self/environ"}
	m.expect("without the gateway", m.run(m.command("ua", append([]string{"run"}, look...)...)), 0, testmodel.Key)
	got := m.run(m.command("ua", append([]string{"run", "--dlp"}, look...)...))
	m.expect("with it", got, 0, "stand-in-from-ua-run", "no request of awk came")
	equal(t, "it has the key", strings.Contains(got.stdout, testmodel.Key), false)
	_, standIn, _ := strings.Cut(got.stdout, "OPENAI_API_KEY=")
	standIn, _, _ = strings.Cut(standIn, "\x00")
	m.write("tool", "#!/bin/sh\nexec curl -s -d '{}' -H \"Authorization: Bearer ${1:-$OPENAI_API_KEY}\" $OPENAI_BASE_URL/responses\n")
	m.expect("its own", m.run(m.command("ua", "run", "--dlp", "--", "./tool")), 0, "Hello.")
	m.expect("an earlier run's", m.run(m.command("ua", "run", "--dlp", "--", "./tool", standIn)), 0, "rule stand-in")
}

func TestABudgetStopsARun(t *testing.T) {
	m := newMachine(t)
	bodies := m.serveDialects()
	m.write("tool", "#!/bin/sh\nfor i in 1 2 3 4; do probe sdk chat hi; done; exec sleep 20\n")
	m.expect("run", m.run(m.command("ua", "run", "--token-budget", "200", "--", "./tool")), 123, "has used 214 tokens", "stopped at the token budget")
	equal(t, "requests", len(bodies), 2)
}

func TestExecCountsTokensAndRedactsPersonalData(t *testing.T) {
	m := newMachine(t)
	m.configure(patterns)
	m.write("people", personal)
	server := m.script("anthropic", []string{"cat people"})
	m.expect("plain", m.run(m.command("ua", "exec", "--", "look")), 0)
	holds(t, server.ToolResults(), personal)
	server = m.script("anthropic", []string{"cat people"})
	m.expect("with --dlp", m.run(m.command("ua", "exec", "--dlp", "--", "look for bob@corp.io")), 0)
	holds(t, server.ToolResults(), redacted)
	equal(t, "the instruction went as it was", strings.Contains(server.Requests()[0], "bob@"), false)
	m.script("anthropic", []string{"true"}, []string{"true"})
	m.expect("with a budget", m.run(m.command("ua", "exec", "--token-budget", "1", "--", "look")), 123, "--token-budget")
	runs, all := m.usage("--by", "run"), m.usage("--by", "day,model")
	equal(t, "requests", fmt.Sprint(runs[0].Requests, runs[2].Requests, len(runs), m.usage("--session", "last")[0].Run), fmt.Sprint(2, 1, 3, runs[2].Run))
	equal(t, "the day's tokens", all[0].Input > 0 && all[0].Input == runs[0].Input+runs[1].Input+runs[2].Input, true)
	m.expect("the table", m.run(m.command("ua", "usage")), 0, "OF IT CACHED", " exec ", "\nall ")
}

// A secret of the host's that a command prints in two writes reaches neither the model nor the log.
func TestNoSecretPassesTheGateway(t *testing.T) {
	const secret = "plain-words-nobody-could-guess"
	m := newMachine(t, "DEPLOY_TOKEN="+secret)
	m.configure("[env]\nallow = ['DEPLOY_TOKEN']\n[dlp]\nenabled = true")
	bodies := m.serveDialects()
	m.write("tool", "#!/bin/sh\nprobe sdk chat \"$(bash -c 'env; printf %s ${DEPLOY_TOKEN:0:9}; sleep 0.05; echo ${DEPLOY_TOKEN:9}')\"\n")
	m.expect("run", m.run(m.command("ua", "run", "--", "./tool")), 0, "Hello.")
	close(bodies)
	body := <-bodies
	equal(t, body, strings.Count(body, "[REDACTED:env_secret]") == 2 && !strings.Contains(body, secret[:9]) && !strings.Contains(body, "BASE_URL"), true)
	m.logLacks(secret[:9])
}
