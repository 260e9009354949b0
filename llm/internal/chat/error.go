package chat

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// ErrDropped means that a stream ended before the reply did.
var ErrDropped = errors.New("the connection ended before the reply was complete")

// Error is a failure that the provider reported.
type Error struct {
	// Status is 0 for an error inside a stream.
	Status  int
	Message string
	// Temporary is set if the same request may succeed later.
	Temporary bool
	// RetryAfter is the wait that the provider asked for, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return "the server broke off its reply: " + e.Message
	}
	return fmt.Sprintf("the server answered %d: %s", e.Status, e.Message)
}

// StatusError describes a failed response. Both providers follow the same
// rules on which statuses to retry, and use the same headers.
func StatusError(response *http.Response, message string) *Error {
	status := response.StatusCode
	if message == "" {
		message = http.StatusText(status)
	}
	temporary, err := strconv.ParseBool(response.Header.Get("X-Should-Retry"))
	if err != nil {
		temporary = TemporaryStatus(status)
	}
	return &Error{Status: status, Message: message, Temporary: temporary, RetryAfter: retryAfter(response.Header)}
}

// TemporaryStatus reports whether an HTTP status is worth a retry.
func TemporaryStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return max(wait, 0)
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
