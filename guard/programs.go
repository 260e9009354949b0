package guard

import "strings"

// readers have no option that writes a file or runs a program.
const readers = `ls dir vdir cat tac nl head tail wc cut paste join comm tr rev fold fmt column colrm col expand unexpand
	pr od hexdump hd strings stat du df free uptime uname arch nproc id whoami groups who w users logname tty
	printenv locale getconf getent readlink namei seq yes sleep expr factor numfmt
	bc cal ncal true false test [ cmp diff wdiff difft colordiff grep egrep fgrep zgrep zegrep bzgrep xzgrep look
	locate plocate whereis whatis apropos md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum
	cksum sum md5 jq gojq tsort ptx pathchk ps pgrep pidof pstree top htop lsof vmstat iostat mpstat pidstat
	lscpu lsblk lsmem lsusb lspci lsmod lsns lslocks lsattr getfacl getfattr getcap findmnt mountpoint netstat
	lsb_release sw_vers last clear tput stty reset sync readelf size addr2line c++filt otool ldd
	zcat bzcat xzcat zstdcat lz4cat zipinfo eza exa lsd tokei dust duf more envsubst
	dpkg-query pdfinfo cowsay figlet uuidgen shellcheck hostid getopt b3sum xxhsum zdiff zcmp zfgrep zstdgrep
	pmap pwdx ipcs lsipc lslogins getenforce javap fc-list infocmp vm_stat mdls mdfind ts csvlook csvcut csvstat`

// writers change files in ways that we do not follow.
const writers = `vi vim nvim view nano emacs ed ex code open xdg-open patch sqlite3 rename mknod setfattr strip
	dos2unix unix2dos convert magick mogrify ffmpeg pandoc ssh-keygen gpg tmux screen gdb lldb cpio`

// destroyers discard something other than the files that they name.
const destroyers = "pkill killall skill killall5 dropdb"

// administrators need privilege, or talk to a daemon that has it.
const administrators = `buildah ctr crictl lxc incus virsh
	mount umount swapon swapoff losetup modprobe insmod rmmod service launchctl machinectl
	iptables ip6tables nft ufw firewall-cmd useradd userdel usermod groupadd groupdel groupmod adduser
	deluser passwd chpasswd chsh visudo sudoedit crontab at setcap setenforce update-alternatives ldconfig
	dpkg dpkg-reconfigure rpm yum dnf zypper pacman apk snap flatpak emerge fsck e2fsck resize2fs tune2fs
	timedatectl hostnamectl nmcli tcpdump pivot_root newgrp capsh`

// Programs on the deny list whatever their arguments.
const (
	diskEditors   = "mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs mkreiserfs newfs gparted fdisk sfdisk cfdisk gdisk sgdisk cgdisk parted wipefs blkdiscard"
	powerSwitches = "shutdown reboot halt poweroff kexec"
)

// multiCall programs behave as the name that they are called by.
const multiCall = "busybox toybox coreutils"

func deniedByName(name string) bool { return in(diskEditors, name) || in(powerSwitches, name) }

// canonical gives the variants of a program the one name that the tables use.
func canonical(name string) string {
	switch name {
	case "gawk", "mawk", "nawk":
		return "awk"
	case "gsed", "gfind", "gtar", "gmake", "ggrep", "gtimeout", "gxargs", "grm", "gchmod", "gchown", "gsort", "genv":
		return name[1:]
	case "bsdtar":
		return "tar"
	case "nodejs":
		return "node"
	case "fdfind":
		return "fd"
	case "py.test":
		return "pytest"
	case "pypy", "pypy3":
		return "python"
	case "wget2":
		return "wget"
	case "dcfldd", "dc3dd", "gdd":
		return "dd"
	case "ncat", "netcat", "nc.openbsd", "nc.traditional":
		return "nc"
	}
	switch stem := strings.TrimRight(name, "0123456789.-"); {
	case hasPrefixIn("mkfs. newfs_", name):
		return "mkfs"
	case hasPrefixIn("ld- ld.so ld64.so", name) && strings.Contains(name, ".so"):
		return "ld.so"
	case stem != name && in("python pip perl ruby php lua gcc g++ clang clang++ clang-format clang-tidy pytest ksh bash zsh node", stem):
		return stem
	}
	return name
}

// special returns the rule of a program whose arguments need code to be understood.
func special(name string) func(*call) {
	switch name {
	case "git":
		return (*call).git
	case "sed":
		return (*call).sed
	case "awk":
		return (*call).awk
	case "find":
		return (*call).find
	case "fd":
		return (*call).fd
	case "xargs":
		return (*call).xargs
	case "parallel":
		return (*call).parallel
	case "env":
		return (*call).envProgram
	case "su", "runuser":
		return (*call).su
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "rbash", "fish", "csh", "tcsh", "yash", "posh", "hush":
		return (*call).shell
	case "ua":
		return (*call).ua
	case "python":
		return (*call).python
	case "rm", "rmdir", "unlink", "shred", "truncate", "rimraf", "trash":
		return (*call).remove
	case "chmod", "chown", "chgrp", "chattr", "setfacl":
		return (*call).changeMode
	case "cp", "mv", "ln", "link", "install":
		return (*call).copy
	case "mkdir", "touch", "mkfifo", "tee", "sponge":
		return (*call).create
	case "mktemp":
		return (*call).mktemp
	case "dd":
		return (*call).dd
	case "uniq", "xxd", "split", "csplit", "pdftotext", "ddrescue":
		return (*call).filterToFile
	case "tar":
		return (*call).tar
	case "ar", "jar", "7z", "7za", "7zz", "unrar":
		return (*call).archiver
	case "zip", "unzip":
		return (*call).zip
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "unzstd", "lz4", "pigz":
		return (*call).compress
	case "base64", "base32", "basenc", "uudecode":
		return (*call).decode
	case "openssl":
		return (*call).openssl
	case "curl":
		return (*call).curl
	case "wget":
		return (*call).wget
	case "ssh", "mosh", "sftp", "scp", "rsync":
		return (*call).remoteShell
	case "nc", "telnet", "socat", "ftp", "ping", "ping6", "traceroute", "mtr", "dig", "nslookup", "host", "whois",
		"nmap", "http", "https", "xh", "aria2c", "lynx", "w3m", "grpcurl", "websocat", "lftp", "tftp", "links", "elinks", "lwp-request", "axel":
		return (*call).networkClient
	case "init", "telinit", "systemctl", "loginctl":
		return (*call).serviceManager
	case "date", "hostname", "sysctl", "ip", "ifconfig", "dmesg":
		return (*call).setting
	case "echo", "printf", "pwd", "kill", "which":
		return (*call).builtinTwin
	case "dirname", "basename", "realpath":
		return (*call).pathName
	}
	if in(interpreters, name) {
		return (*call).interpreter
	}
	if findDiskTool(name) != nil {
		return (*call).useDiskTool
	}
	return nil
}

func isKnown(name string) bool {
	return special(name) != nil || in(readers, name) || findWrapper(name) != nil || findTool(name) != nil ||
		in(writers, name) || in(destroyers, name) || in(administrators, name) || deniedByName(name)
}

// byName applies the rules of c.name.
func (c *call) byName() {
	name := c.name
	if rule := special(name); rule != nil {
		rule(c)
	} else if in(readers, name) {
		c.reader()
	} else if w := findWrapper(name); w != nil {
		c.unwrap(w)
	} else if t := findTool(name); t != nil {
		c.useTool(t)
	} else {
		c.byList()
	}
}

func (c *call) byList() {
	switch name := c.name; {
	case in(diskEditors, name):
		c.is(Denied, "disk", "formats or partitions a disk")
	case in(powerSwitches, name):
		c.stopsMachine()
	case c.onlyLists():
		c.reads()
	case in(administrators, name):
		c.needsPrivilege()
	case in(destroyers, name):
		c.is(Destructive, "kill", "ends processes or discards data")
	case in(writers, name):
		c.is(Write, "writes", "can change files")
	default:
		c.is(Write, "unknown", "an unknown program")
	}
}

func (c *call) reader() {
	c.reads()
	switch {
	case c.name == "cat" && (len(c.args) == 0 || len(c.args) == 1 && isStdin(c.args[0])):
		c.output = c.stdin
	case c.name == "cat" && len(c.args) == 1:
		c.output = contents(c.args[0])
	case in("wc md5sum sha1sum sha256sum sha512sum shasum cksum ls sleep true false test [", c.name):
		c.output = unknown // nothing of the input comes through
	}
}

// builtinTwin judges the programs that do what a builtin does.
func (c *call) builtinTwin() {
	switch c.name {
	case "echo":
		c.echo()
	case "printf":
		c.j.isolated(c.printf)
	case "kill":
		c.kill()
	case "which":
		c.which(c.args)
	}
}

func (c *call) stopsMachine()   { c.is(Denied, "power", "shuts down or restarts the machine") }
func (c *call) needsPrivilege() { c.is(Privileged, "privileged", "needs or grants privileges") }
