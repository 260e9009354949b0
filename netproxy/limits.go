package netproxy

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxClients bounds the connections to the proxy's port, and the other tunnels, of one jail.
	maxClients = 4096
	// maxHead bounds an HTTP request's head, and a TLS client's first message.
	maxHead = 64 << 10
	// maxAddresses bounds those of one name that are tried.
	maxAddresses = 4
)

var errTooMany = &Refusal{Rule: "connection-limit", Reason: fmt.Sprintf("the jail has %d connections open already", maxClients)}

// takeSlot reports the refusal if there is none.
func (p *Proxy) takeSlot(d Destination, c Client) bool {
	select {
	case p.slots <- struct{}{}:
		return true
	default:
		c.Report(Record{Destination: d, Err: errTooMany, Started: time.Now()})
		return false
	}
}

func (p *Proxy) freeSlot() { <-p.slots }

// bounds are how long a connection may take over each of its steps.
type bounds struct {
	handshake  time.Duration // for a client to say what it wants
	dial       time.Duration
	idle       time.Duration // with no byte either way
	halfClosed time.Duration // the same, once one side has finished
	parting    time.Duration // for the last bytes of a command that has ended
}

var defaultBounds = bounds{handshake: 20 * time.Second, dial: 30 * time.Second, idle: 15 * time.Minute, halfClosed: time.Minute, parting: 2 * time.Second}

func (b bounds) resolve(optional bool) time.Duration {
	if optional {
		return time.Second
	}
	return b.dial
}

// DomainRate limits new connections to the hosts that match, together.
type DomainRate struct {
	Pattern   Pattern
	PerMinute int
}

// rates are token buckets: one for each DomainRate, and last the global one.
type rates []bucket

type bucket struct {
	pattern Pattern
	*rate.Limiter
}

func newRates(o Options) (r rates) {
	add := func(pattern Pattern, perMinute, burst int) {
		if perMinute > 0 {
			r = append(r, bucket{pattern, rate.NewLimiter(rate.Limit(perMinute)/60, max(1, burst))})
		}
	}
	for _, d := range o.DomainRates {
		const burstSeconds = 5 // as 50 is of 600 a minute
		add(d.Pattern, d.PerMinute, d.PerMinute*burstSeconds/60)
	}
	add(Pattern{host: "*"}, o.PerMinute, o.Burst)
	return r
}

// wait holds a client until its turn, however long that takes.
func (r rates) wait(ctx context.Context, d Destination) error {
	for _, b := range r {
		if b.pattern.Matches(d) {
			if err := b.Wait(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
