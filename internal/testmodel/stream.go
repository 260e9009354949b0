package testmodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// writeError answers in a form that is valid in both dialects.
func writeError(w http.ResponseWriter, status int, message string) {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status == 529:
		kind = "overloaded_error"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
}

// stream writes server-sent events.
type stream struct {
	w http.ResponseWriter
	r *http.Request
}

// send names the event after its type, if it has one.
func (s *stream) send(event object) {
	if name, ok := event["type"]; ok {
		fmt.Fprintf(s.w, "event: %s\n", name)
	}
	data, _ := json.Marshal(event)
	fmt.Fprintf(s.w, "data: %s\n\n", data)
	_ = http.NewResponseController(s.w).Flush()
}

// breakOff plays the turn's fault, and reports whether it had one.
func (s *stream) breakOff(turn Turn, overloaded object) bool {
	switch {
	case turn.Overloaded:
		s.send(overloaded)
	case turn.Hang:
		<-s.r.Context().Done()
	case turn.Drop:
		panic(http.ErrAbortHandler)
	default:
		return false
	}
	return true
}

// pieces splits text as a model's tokens would, with no regard for words.
func pieces(text string) []string {
	var all []string
	runes := []rune(text)
	for piece := range slices.Chunk(runes, max(5, len(runes)/100)) {
		all = append(all, string(piece))
	}
	return all
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
