package e2e

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

const pythonProcesses = `
import asyncio, concurrent.futures, multiprocessing, multiprocessing.shared_memory, os, pty, socket, tempfile

async def serve():
    async def echo(reader, writer):
        writer.write(await reader.readline())
        writer.close()
    path = tempfile.mkdtemp() + "/s"
    async with await asyncio.start_unix_server(echo, path):
        reader, writer = await asyncio.open_unix_connection(path)
        writer.write(b"unix\n")
        print(await reader.readline())
    child = await asyncio.create_subprocess_exec("echo", "child", stdout=-1)
    print(await child.communicate(), await asyncio.to_thread(abs, -1))

if __name__ == "__main__":
    asyncio.run(serve())
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(abs, [-1, -2]))
    with multiprocessing.Manager() as manager, concurrent.futures.ProcessPoolExecutor(1) as pool:
        print(pool.submit(len, manager.list("abc")).result())
    memory = multiprocessing.shared_memory.SharedMemory(create=True, size=8)
    print(multiprocessing.shared_memory.SharedMemory(memory.name).size)
    memory.unlink()
    a, b = socket.socketpair()
    socket.send_fds(a, [b"fd"], [pty.openpty()[1]])
    print(os.isatty(socket.recv_fds(b, 2, 1)[1][0]))
`

const nodeProcesses = `
const child = require("child_process"), http = require("http"), {once} = require("events"), {Worker} = require("worker_threads")
if (process.send) process.once("message", (_, server) => { process.send(server.listening); server.close(); process.disconnect() })
else (async () => {
	console.log(child.execSync("echo shell").toString(), await once(new Worker("", {eval: true}), "exit"))
	const socketPath = require("fs").mkdtempSync(require("os").tmpdir() + "/") + "/s"
	const server = http.createServer((_, reply) => reply.end()).listen(socketPath)
	console.log((await once(http.get({socketPath, agent: false}), "response"))[0].resume().statusCode)
	const forked = child.fork(__filename)
	forked.send("take", server)
	console.log((await once(forked, "message"))[0])
	server.close()
	const sleeper = child.spawn("sleep", ["60"])
	sleeper.kill()
	console.log(await once(sleeper, "exit"))
})()
`

// onBothKernels runs a test as it is and on Landlock 2, where the supervisor makes Unix connections.
func onBothKernels(t *testing.T, test func(*machine)) {
	t.Run("this kernel", func(t *testing.T) { test(newMachine(t)) })
	t.Run("Landlock 2", func(t *testing.T) { test(newMachine(t, "UA_LANDLOCK_ABI=2")) })
}

func TestProcessesTalkToEachOther(t *testing.T) {
	for program, text := range map[string]string{"/usr/bin/python3": pythonProcesses, "node": nodeProcesses} {
		t.Run(filepath.Base(program), func(t *testing.T) {
			testenv.Need(t, program)
			onBothKernels(t, func(m *machine) {
				m.write("program", text)
				want := m.outside("TMPDIR=$HOME " + program + " program")
				equal(m.t, "the output", m.sh("", "as-read "+program+" program", 0).stdout, want)
			})
		})
	}
}

func TestTheHostsSocketsAreClosedUnlessGranted(t *testing.T) {
	onBothKernels(t, func(m *machine) {
		top := filepath.Dir(m.ws)
		sockets := []string{top + "/agent", m.ws + "/daemon", m.home + "/.pyenv/s", m.home + "/go/pkg/mod/s", "@" + top}
		for _, path := range sockets {
			if path[0] != '@' {
				must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
			}
			l, err := net.Listen("unix", path)
			must(m.t, err)
			defer l.Close()
			go greet(l)
			m.outside("probe dial unix " + path)
		}
		// A bare call, since it shares the host's /tmp.
		m.env = append(m.env, "UA_WORKSPACE="+m.ws, "UA_ALLOW=write,network", "SSH_AUTH_SOCK="+sockets[0])
		var script string
		for _, path := range append(sockets, "moved", "linked", "/proc/self/cwd/moved", "/proc/1/root"+sockets[0]) {
			if path == "moved" {
				script += "mv daemon moved; ln moved linked; "
			}
			script += "as-network probe dial unix " + path + "; "
		}
		m.expect("closed", m.run(m.command("ua", "-c", script+"mv moved daemon")), 0, "EACCES", "!ok\n")

		m.configure("sandbox.unix_sockets = ['" + sockets[0] + "']")
		m.sh("", `as-build probe dial unix "$SSH_AUTH_SOCK" && ! as-build probe dial unix daemon`, 0, "ok\nEACCES")
	})
}
