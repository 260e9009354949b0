#!/bin/bash
# Installs, upgrades and removes packages in a clean Debian root, and uses ua
# there as an ordinary user. It needs root and debootstrap, and changes nothing
# outside that root. The kernel's AppArmor policy is out of its reach.
set -euo pipefail

if [[ ${1:-} != *.deb ]] || (($# > 2)); then
	cat <<-END
		usage: scripts/check-install.sh DEB [RPM]
		SUITE (by default trixie), MIRROR, and CACHE, a directory for downloads, go to debootstrap.

		Example:
		   sudo scripts/check-install.sh dist/*_linux_amd64.{deb,rpm}
	END
	if [[ ${1:-} == --help ]]; then exit 0; else exit 2; fi
fi

root=$(mktemp -d -p /var/tmp ua-root.XXXXXX)
trap 'rm -rf --one-file-system "$root" "$root.log"' EXIT
chmod 755 "$root"
install -D "$(dirname "$0")/../packaging/check.sh" "$root/check/check.sh"
cp "$1" "$root/check/ua.deb"
if (($# == 2)); then cp "$2" "$root/check/ua.rpm"; fi
unshare --mount debootstrap --variant=minbase --include="apparmor,git,make,man-db${2:+,rpm}" ${CACHE:+"--cache-dir=$CACHE"} \
	"${SUITE:-trixie}" "$root" ${MIRROR:+"$MIRROR"} >"$root.log" 2>&1 || { tail "$root.log" >&2 && exit 1; }

# The kernel refuses user namespaces in a chroot, so the root is pivoted to.
# shellcheck disable=SC2016 # the inner shell expands it
unshare --mount --pid --net --fork --kill-child sh -ec '
	mount --bind "$1" "$1"
	cd "$1"
	mount -t proc proc proc
	mount --rbind /dev dev
	pivot_root . mnt
	umount -l /mnt
	exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root /check/check.sh' sh "$root"
