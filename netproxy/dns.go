package netproxy

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// names gives each name that a jail asks for an address of its own, in a range
// that is reserved for benchmarks. Nothing is looked up until a connection to
// that address has been permitted, so a question carries nothing out.
type names struct {
	mu      sync.Mutex
	numbers map[string]uint32
	ring    []string
	next    uint32
}

const (
	firstStandIn = 198<<24 | 18<<16 | 1
	maxStandIns  = 1 << 16
)

func (n *names) standIn(name string) (addr [4]byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	number, known := n.numbers[name]
	if !known {
		if number, n.next = n.next, (n.next+1)%maxStandIns; n.numbers == nil {
			n.numbers = map[string]uint32{}
		}
		if int(number) == len(n.ring) {
			n.ring = append(n.ring, "")
		}
		delete(n.numbers, n.ring[number])
		n.ring[number], n.numbers[name] = name, number
	}
	binary.BigEndian.PutUint32(addr[:], firstStandIn+number)
	return addr
}

// restore puts the name back in the place of its stand-in.
func (n *names) restore(d Destination) Destination {
	if addr, ok := d.Addr(); ok && addr.Is4() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if number := binary.BigEndian.Uint32(addr.AsSlice()) - firstStandIn; number < uint32(len(n.ring)) {
			d.Host = n.ring[number]
		}
	}
	return d
}

// ServeDNS answers a jail's resolvers until conn is closed.
func (p *Proxy) ServeDNS(conn net.PacketConn) {
	for query := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(query)
		if err != nil {
			return
		}
		if reply, err := p.names.answer(query[:n]); err == nil {
			_, _ = conn.WriteTo(reply, from) // a resolver asks again
		}
	}
}

// ServeDNSOverTCP is ServeDNS for one connection, which it closes.
func (p *Proxy) ServeDNSOverTCP(conn net.Conn) {
	defer conn.Close()
	for size := uint16(0); binary.Read(conn, binary.BigEndian, &size) == nil; {
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply, err := p.names.answer(query)
		if err != nil {
			return
		}
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)) // the next read fails too
	}
}

func (n *names) answer(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	head, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	q, err := parser.Question()
	if err != nil || head.Response {
		return nil, dnsmessage.ErrSectionDone
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: head.ID, Response: true, Authoritative: true, RecursionDesired: head.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{q},
	}
	name, err := CanonicalHost(q.Name.String())
	machine, _ := os.Hostname()
	_, notAddress := netip.ParseAddr(name)
	switch {
	case err != nil || notAddress == nil || strings.HasSuffix("."+name, ".invalid") || strings.HasSuffix(name, ".arpa") && q.Type == dnsmessage.TypePTR:
		reply.RCode = dnsmessage.RCodeNameError
	case q.Type == dnsmessage.TypeA:
		addr := localhost()[0].As4()
		if !isLocalhost(name) && !strings.EqualFold(name, machine) {
			addr = n.standIn(name)
		}
		reply.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: 60}, Body: &dnsmessage.AResource{A: addr}}}
	}
	return reply.Pack()
}
