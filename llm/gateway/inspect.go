package gateway

import (
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// These bound what one request adds to the log.
const (
	maxFindings   = 200
	maxLoggedBody = 1 << 20
)

// inspection is what has become of a body.
type inspection struct {
	clean  []byte
	logged string
	model  string
	found  []finding // that no earlier request had
	total  int
}

type finding struct{ kind, field string }

// The members that are no text, outside a tool's arguments and schema.
func isOpaqueName(name string) bool {
	switch name {
	case "id", "type", "role", "model", "name", "signature", "thought_signature", "encrypted_index",
		"prompt_cache_key", "container", "conversation", "media_type":
		return true
	}
	return strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "_ids")
}

// isSealed tells thinking that the provider has signed or encrypted, and would reject if it were changed.
func isSealed(n *jsonedit.Node) bool {
	switch kind := n.Get("type").Text(); {
	case kind == "redacted_thinking", kind == "reasoning.encrypted":
		return true
	case kind == "thinking", strings.HasPrefix(kind, "reasoning"), kind == "compaction":
		return n.Get("signature").Text() != "" || n.Get("encrypted_content").Text() != ""
	}
	return false
}

// isImage tells the member of a block that is a picture, or the address of one.
func isImage(block, n *jsonedit.Node) bool {
	switch n.Name {
	case "source":
		return block.Get("type").Text() == "image"
	case "image_url":
		return slices.Contains([]string{"image_url", "input_image", "computer_screenshot"}, block.Get("type").Text())
	case "result":
		return block.Get("type").Text() == "image_generation_call"
	}
	return false
}

// isForProvider tells what no model reads: the provider's own ciphertext, and the login to a server that it calls.
func isForProvider(block, n *jsonedit.Node) bool {
	switch n.Name {
	case "encrypted_content":
		return n.IsString()
	case "authorization_token", "authorization", "headers":
		return block.Get("type").Text() == "mcp" || block.Get("type").Text() == "url"
	}
	return false
}

// attachmentIn returns the member of a block that is a document or a sound in base64.
func attachmentIn(n *jsonedit.Node) *jsonedit.Node {
	switch kind := n.Get("type").Text(); kind {
	case "base64":
		return n.Get("data")
	case "input_file":
		return n.Get("file_data")
	case "file":
		return n.Get(kind, "file_data")
	case "input_audio":
		return n.Get(kind, "data")
	}
	return nil
}

// inspector reads one body.
type inspector struct {
	jsonedit.Cleaner
	root       *jsonedit.Node
	redact     func(string) (string, []string)
	elided     []jsonedit.Edit // in the log
	attachment *jsonedit.Node
	attached   bool
}

func (in *inspector) elide(n *jsonedit.Node) {
	in.elided = append(in.elided, n.Becomes(fmt.Appendf(nil, `"(%d bytes, untouched)"`, len(n.Raw))))
}

func (in *inspector) treat(parent, n *jsonedit.Node) jsonedit.Treatment {
	if parent == nil {
		return jsonedit.Structure
	} else if n.Name == "input" && strings.HasSuffix(parent.Get("type").Text(), "tool_use") {
		return jsonedit.Data // whatever it looks like
	}
	switch {
	case n == in.attachment, isSealed(n), isImage(parent, n), isForProvider(parent, n):
		in.elide(n)
		return jsonedit.Opaque
	case attachmentIn(n).IsString():
		in.attachment, in.attached = attachmentIn(n), true
	case parent.Name == "metadata" && n.Name != "user_id", parent.Name == "variables" && !n.IsObject():
		return jsonedit.Data
	case n.Name == "name" && slices.Contains([]string{"user", "assistant", "system", "developer"}, parent.Get("role").Text()): // a speaker's
	case isOpaqueName(n.Name) && !n.IsObject():
		// The log would redact it, and so hide that it was sent.
		if _, kinds := in.redact(n.Text()); len(kinds) > 0 {
			in.elide(n)
		}
		return jsonedit.Opaque
	case n.Name == "arguments":
		return jsonedit.Encoded
	}
	return jsonedit.Structure
}

// newInspector tells of each text that it changes.
func (g *Gateway) newInspector(root *jsonedit.Node, changed func(in *inspector, text string, kinds []string)) *inspector {
	in := &inspector{root: root, redact: g.o.Redact}
	in.Treat, in.Clean = in.treat, func(text string) string {
		clean, kinds := g.o.Redact(text)
		if len(kinds) > 0 {
			changed(in, text, kinds)
		}
		return clean
	}
	in.Walk(root)
	return in
}

func (g *Gateway) inspect(body []byte) (result inspection, no *refusal) {
	root, err := jsonedit.Parse(body)
	if err != nil {
		return result, uninspectable(http.StatusBadRequest, err.Error())
	}
	in := g.newInspector(root, func(in *inspector, text string, kinds []string) {
		result.total += len(kinds)
		if field := in.Path(); g.logged.add([]byte(field + "\x00" + text)) {
			for _, kind := range kinds {
				result.found = append(result.found, finding{kind, field})
			}
		}
	})
	if in.attached && !g.o.PassAttachments {
		no = uninspectable(http.StatusBadRequest, "it holds a document or a sound, such as a PDF")
		no.rule, no.remedy = "dlp.attachments", `Go back to before it was added, or the user can let such files pass unread with dlp.attachments = "pass" in `+g.o.ConfigFile+"."
		return result, no
	}
	if result.clean, result.model = body, root.Get("model").Text(); len(in.Edits) > 0 {
		result.clean = root.With(in.Edits)
	}
	if g.o.LogBodies {
		in.elideRepeats(&g.logged)
		result.logged = in.forLog()
	}
	return result, nil
}

// elideRepeats leaves out of the log what is there already: each request has the whole conversation.
func (in *inspector) elideRepeats(logged *seen) {
	const short = 100
	for _, member := range in.root.Children {
		parts := []jsonedit.Node{member}
		if member.IsArray() {
			parts = member.Children
		}
		for _, part := range parts {
			if len(part.Raw) > short && !logged.add(part.Raw) {
				in.elided = append(in.elided, part.Becomes([]byte(`"(as before)"`)))
			}
		}
	}
}

func (in *inspector) forLog() string {
	return secrets.Shorten(string(in.root.With(slices.Concat(in.Edits, in.elided))), maxLoggedBody)
}

// seen remembers texts by their hashes. Forgetting only repeats a part of the log.
type seen struct {
	mu     sync.Mutex
	seed   maphash.Seed
	hashes map[uint64]bool
}

// add tells whether a text is new.
func (s *seen) add(text []byte) bool {
	const enough = 100_000
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hashes == nil || len(s.hashes) == enough {
		s.seed, s.hashes = maphash.MakeSeed(), map[uint64]bool{}
	}
	hash := maphash.Bytes(s.seed, text)
	defer func() { s.hashes[hash] = true }()
	return !s.hashes[hash]
}
