package gateway

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/unixagent/ua/llm/internal/openai"
)

// route is one upstream, with the keys that are good there.
type route struct {
	upstream *url.URL

	mu   sync.Mutex
	keys map[string]string // by their stand-ins
}

// standInEnd is the same in every run, since Claude Code asks about each key whose last 20 characters are new.
const standInEnd = "-stand-in-from-ua-run"

func (r *route) standIn(key string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	key = strings.TrimSpace(key)
	for standIn, known := range r.keys {
		if known == key {
			return standIn
		}
	}
	// Clients tell a key from a login's token by how it begins.
	prefix := "sk-"
	for _, kind := range []string{"sk-ant-", "sk-ant-oat01-", "sk-ant-api03-"} {
		if strings.HasPrefix(key, kind) {
			prefix = kind
		}
	}
	standIn := prefix + rand.Text() + standInEnd
	r.keys[standIn] = key
	return standIn
}

// authorise puts the keys in the place of their stand-ins. It fails for one that is not this route's.
func (r *route) authorise(header http.Header) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key"} {
		for i, value := range header[name] {
			word := value[strings.LastIndexByte(value, ' ')+1:]
			if key, known := r.keys[word]; known {
				header[name][i] = strings.TrimSuffix(value, word) + key
			} else if strings.HasSuffix(word, standInEnd) {
				return false
			}
		}
	}
	return true
}

// conceal is for an error that repeats the key.
func (r *route) conceal(text string) string {
	const shortest = 12 // a local server's is any word
	r.mu.Lock()
	defer r.mu.Unlock()
	for standIn, key := range r.keys {
		if len(key) >= shortest {
			text = strings.ReplaceAll(text, key, standIn)
		}
	}
	return text
}

// target sends a ChatGPT login to where that is good.
func (r *route) target(header http.Header) *url.URL {
	if r.upstream.String() == openai.DefaultURL && (header.Get("Chatgpt-Account-Id") != "" || strings.HasPrefix(header.Get("Authorization"), "Bearer eyJ")) {
		return &url.URL{Scheme: "https", Host: "chatgpt.com", Path: "/backend-api/codex"}
	}
	return r.upstream
}
