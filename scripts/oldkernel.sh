#!/bin/bash
# Runs internal/e2e on Debian 12's Linux 6.1 (Landlock ABI 2) under qemu, with a delegated cgroup:
#   scripts/oldkernel.sh [--root] [--no-userns] [FLAG...]
# The flags are go test's, such as -v and -run=TestJail. --no-userns sets user.max_user_namespaces=0
# in the guest, which has no network and sees this machine's files read-only.
# It needs Debian 12's apt sources, qemu-system-x86, cpio and e2fsprogs, and for --root python3.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin:/sbin

protections='^Test(Jail|Weaker|AWorkerThatStartsAheadEndsUpInTheJail|TheHostsSocketsAreClosedUnlessGranted|OnlyTheJailsTerminalIsInReach|TheKernelBounds.*|NoLimitIsSilentlyUnenforced|.*Cgroup.*)$'
user=65534 userns=yes flags=("-test.run=$protections" -test.timeout=20m)
for arg; do
	case $arg in
	--root) user=0 ;;
	--no-userns) userns=no ;;
	-test.*) flags+=("$arg") ;;
	-*) flags+=("-test.${arg#-}") ;;
	*) flags+=("$arg") ;;
	esac
done

# Each comes after those that it needs.
modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk
	netfs fscache 9pnet 9pnet_virtio 9p crc16 crc32c_generic mbcache jbd2 ext4
	overlay fuse tun dummy veth inet_diag tcp_diag unix_diag)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
package=$(apt-cache depends linux-image-amd64 | grep -om1 'linux-image-6\.1\.0-[0-9]*-amd64') ||
	{ echo "oldkernel: apt knows no Linux 6.1; it needs Debian 12's sources and apt-get update" >&2; exit 2; }
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ua-oldkernel/$package
if [ ! -e "$cache/complete" ]; then
	mkdir -p "$cache"
	(cd "$work" && apt-get -qq download "$package" busybox-static)
	for deb in "$work"/*.deb; do dpkg-deb -x "$deb" "$cache"; done
	touch "$cache/complete"
fi

mkdir -p "$work"/initramfs/modules "$work"/scratch/e2e/built
cp "$cache/bin/busybox" "$work/initramfs"
cp scripts/oldkernel-init.sh "$work/initramfs/init"
for module in "${modules[@]}"; do find "$cache/lib/modules" -name "$module.ko" -exec cp {} "$work/initramfs/modules" \;; done
echo "${modules[*]}" >"$work/initramfs/modules/order"
(cd "$work/initramfs" && find . | cpio --quiet -o -H newc) >"$work/initrd"

export CGO_ENABLED=0
go build -buildvcs=false -o "$work/scratch/e2e/built" . ./cmd/...
go test -c -o "$work/scratch/e2e/e2e.test" ./internal/e2e
cp -r internal/e2e/testdata scripts/oldkernel-guest.sh "$work/scratch/e2e"
printf '%s\0' "${flags[@]}" >"$work/scratch/e2e/flags"
chmod -R a+rX "$work/scratch"
mkfs.ext4 -q -E lazy_itable_init=0 -d "$work/scratch" "$work/disk" 4G >/dev/null
truncate -s 512M "$work/swap"

# Without the processor's support, a guest hangs on the /dev/kvm that some virtual machines have.
accel=tcg
if [ -w /dev/kvm ] && grep -qwE 'vmx|svm' /proc/cpuinfo; then accel=kvm:tcg; fi
timeout --foreground "${UA_OLDKERNEL_TIMEOUT:-30m}" qemu-system-x86_64 \
	-nodefaults -nic none -display none -no-reboot -machine accel=$accel -smp "${UA_OLDKERNEL_CPUS:-1}" -m 3G \
	-kernel "$cache"/boot/vmlinuz-* -initrd "$work/initrd" \
	-append "console=ttyS0 loglevel=1 panic=-1 mitigations=off user=$user userns=$userns" \
	-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
	-drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" -drive "file=$work/swap,format=raw,if=virtio,cache=unsafe" \
	-serial stdio -serial "file:$work/status" </dev/null | sed -u 's/\r$//'
status=$(tr -dc 0-9 <"$work/status")
exit "${status:?the guest ended before the tests did}"
