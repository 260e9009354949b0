package credential

import (
	"cmp"
	"encoding/binary"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/environ"
)

// Agent returns the socket of the user's SSH agent, or "".
func (u *User) Agent() string {
	path := environ.Get(u.Env, "SSH_AUTH_SOCK")
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != os.ModeSocket {
		return ""
	}
	return path
}

// SSHHost is what the user's SSH config says of one host. None of it is secret.
type SSHHost struct {
	Alias, Name, Port string
	Settings          []string // as lines of a config
	KnownKeys         string   // as lines of known_hosts
	PublicKeys        []string // that it should offer
	Jumps             bool     // it is reached through another host or a program
}

// SSHHost looks an alias up. Port is the one that the command names, if any.
func (u *User) SSHHost(alias, port string) SSHHost {
	h := SSHHost{Alias: alias, Name: alias}
	// The alias may come from the workspace, and a Match exec would hand it to a shell.
	if strings.Trim(strings.ToLower(alias), "abcdefghijklmnopqrstuvwxyz0123456789._-:") != "" || strings.IndexAny(alias, "-") == 0 {
		return SSHHost{}
	}
	args := []string{"-G", "-T"}
	if config := filepath.Join(u.Home, ".ssh/config"); u.hasOwn(config) {
		args = append(args, "-F", config)
	}
	listing, _, _ := u.run(nil, "ssh", append(args, "--", alias)...) // without ssh the alias is all that we know
	values := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if values[key] = append(values[key], value); slices.Contains([]string{"hostname", "user", "port", "hostkeyalias", "identitiesonly", "stricthostkeychecking"}, key) {
			h.Settings = append(h.Settings, key+" "+value)
		}
	}
	first := func(key string) string { return cmp.Or(values[key]...) }
	h.Name, h.Jumps = cmp.Or(first("hostname"), alias), first("proxyjump")+first("proxycommand") != ""
	h.Port = cmp.Or(port, first("port"))
	for file := range strings.FieldsSeq(first("userknownhostsfile")) {
		for _, name := range []string{cmp.Or(first("hostkeyalias"), h.Name), "[" + h.Name + "]:" + h.Port} {
			if file := u.inHome(file); u.hasOwn(file) {
				found, _, _ := u.run(nil, "ssh-keygen", "-F", name, "-f", file) // it fails if there is none
				h.KnownKeys += string(found)
			}
		}
	}
	for _, file := range values["identityfile"] {
		if key := u.PublicKey(file); key != "" {
			h.PublicKeys = append(h.PublicKeys, key)
		}
	}
	return h
}

func (u *User) hasOwn(path string) bool {
	_, err := os.Stat(path)
	return err == nil && u.IsOwn(path)
}

// inHome takes HOME for the home, where ssh takes the passwd entry's.
func (u *User) inHome(path string) string {
	if me, err := user.Current(); err == nil {
		if rest, ok := strings.CutPrefix(path, me.HomeDir+"/.ssh/"); ok {
			return filepath.Join(u.Home, ".ssh", rest)
		}
	}
	return u.expand(path)
}

// PublicKey returns the public half of the key that a setting names, or "".
func (u *User) PublicKey(setting string) string {
	text, literal := strings.CutPrefix(setting, "key::")
	if !literal && !strings.HasPrefix(setting, "ssh-") {
		content, _ := os.ReadFile(strings.TrimSuffix(u.inHome(setting), ".pub") + ".pub")
		text = string(content)
	}
	if fields := strings.Fields(text); len(fields) >= 2 && strings.HasPrefix(fields[1], "AAAA") {
		return fields[0] + " " + fields[1]
	}
	return ""
}

// RelayAgent lets a client list the agent's keys and have it sign, and no more.
func RelayAgent(client net.Conn, socket string) {
	agent, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer agent.Close()
	const failure, list, sign, extension = 5, 11, 13, 27
	for {
		request, err := readAgentMessage(client)
		if err != nil {
			return
		}
		reply := []byte{0, 0, 0, 1, failure}
		// By this extension ssh tells the agent which server it talks to.
		if kind := request[4]; kind == list || kind == sign || kind == extension && strings.HasPrefix(string(request[5:]), "\x00\x00\x00\x18session-bind@openssh.com") {
			if _, err = agent.Write(request); err == nil {
				reply, err = readAgentMessage(agent)
			}
		}
		if err == nil {
			_, err = client.Write(reply)
		}
		if err != nil {
			return
		}
	}
}

// readAgentMessage returns one with its length.
func readAgentMessage(from io.Reader) ([]byte, error) {
	const maxMessage = 256 << 10
	head := make([]byte, 4)
	if _, err := io.ReadFull(from, head); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head)
	if size == 0 || size > maxMessage {
		return nil, io.ErrUnexpectedEOF
	}
	message := append(head, make([]byte, size)...)
	_, err := io.ReadFull(from, message[4:])
	return message, err
}
