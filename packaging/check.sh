#!/bin/bash
# The half of scripts/check-install.sh that runs inside the throwaway root.
set -Eeuo pipefail
[[ $$ == 1 && -f /check/ua.deb ]] || { echo "only scripts/check-install.sh starts this" >&2 && exit 2; }
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND" >&2' ERR
cd /check
profile=/etc/apparmor.d/ua

is() { [[ $1 == "$2" ]] || { echo "got '$1', want '$2'" >&2 && false; }; }
as_ann() { su ann -s /bin/bash -c "cd ~/app && $1" </dev/null; }
status_of() { as_ann "$1" >&2 && echo 0 || echo $?; }

# The real parser judges the profile. What would reach the kernel is only written down.
mv /sbin/apparmor_parser /check
cat >/sbin/apparmor_parser <<'END'
#!/bin/sh
case $1 in
--replace | --remove) echo "$1" >>/check/kernel ;;
*) exec /check/apparmor_parser "$@" ;;
esac
END
chmod +x /sbin/apparmor_parser
asked_of_kernel() { xargs <kernel && : >kernel; }
if [[ -e /etc/apparmor.d/abi/4.0 ]]; then understood=true; else understood=false; fi
if_understood() { if $understood; then echo "$@"; fi; }

installed() {
	is "$(grep -cx /usr/bin/ua /etc/shells)" 1
	is "$(readlink -f /usr/libexec/ua/bash)" /usr/bin/ua
	[[ $(as_ann 'bash --version') != *'This is ua'* ]]
	man ua | grep 'ua checkpoint rollback' >/dev/null
	ls /usr/share/{bash-completion/completions/ua,fish/vendor_completions.d/ua.fish,zsh/*/_ua} >/dev/null
	if $understood; then cmp /usr/share/ua/ua.apparmor $profile; else [[ ! -e $profile ]]; fi
}

removed() {
	cmp shells /etc/shells
	is "$(find /usr /etc -name ua -o -name 'ua[.-]*' -o -name _ua -o -name unixagent)" ""
	is "$(dpkg-divert --list unixagent)" ""
}

# life_of INSTALL UPGRADE REMOVE
life_of() {
	rm -rf /sys/kernel
	: >kernel
	$1
	installed
	is "$(asked_of_kernel)" ""
	mkdir -p /sys/kernel/security/apparmor
	$2
	installed
	is "$(asked_of_kernel)" "$(if_understood --replace)"
	use
	$3
	removed
	is "$(asked_of_kernel)" "$(if_understood --remove)"
}

use() {
	as_ann 'ua --version' | grep -E '^ua version v[0-9].* \(commit [0-9a-f]{12}, go'
	as_ann 'ua doctor' | sed -n 1,4p
	is "$(as_ann "ua sh -c 'git log --format=%s && make -s && cat built'")" $'first\nok'
	is "$(status_of "ua sh -c 'rm Makefile'")" 126
	is "$(status_of "ua sh --allow destructive -c 'rm Makefile' && ! test -e Makefile && ua undo && test -e Makefile")" 0
	is "$(status_of 'grep -q . ~/private')" 0
	is "$(status_of "ua sh -c 'grep -q . /home/ann/private'")" 2
	is "$(as_ann "/usr/libexec/ua/bash -c 'tr -d \\\\0 </proc/1/cmdline'" | grep -c ua-keeper)" 1
	is "$(as_ann "ua run -- sh -c '\$SHELL -c \"git log --format=%s\"'")" first
	as_ann 'ua log verify'
	is "$(as_ann 'ua serve keys list')" "NAME  ROLE  CREATED"
	chsh -s /usr/bin/ua ann
	is "$(su - ann -c 'cat app/built' </dev/null)" ok
}

echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/throwaway
cp /etc/shells shells
useradd -m ann
su ann -c 'cd && echo secret >private && git init -qb main app && cd app && printf "all:\n\techo ok >built\n" >Makefile &&
	git add . && git -c user.name=Ann -c user.email=ann@example.com commit -qm first'

echo "== deb, with an AppArmor that understands the profile: $understood"
life_of 'dpkg -i ua.deb' 'dpkg -i ua.deb' 'dpkg -r unixagent'
dpkg -P unixagent

if [[ -e ua.rpm ]]; then
	echo "== rpm"
	life_of 'rpm -i --nodeps ua.rpm' 'rpm --reinstall --nodeps ua.rpm' 'rpm -e unixagent'
fi

echo "== beside another package's ua, and the profile of another copy"
mkdir -p other/{DEBIAN,usr/bin}
printf 'Package: other\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: owns ua, as on Ubuntu\n' >other/DEBIAN/control
ln -s echo other/usr/bin/ua
dpkg-deb -b other other.deb
echo 'profile ua "/home/ann/go/bin/ua" {}' | tee theirs >$profile
dpkg -i other.deb
dpkg -i ua.deb
ua --version | grep '^ua version'
dpkg -P unixagent
is "$(readlink /usr/bin/ua)" echo
cmp theirs $profile
is "$(asked_of_kernel)" ""
rm $profile
dpkg -P other

echo "== without AppArmor, and with no newline at the end of /etc/shells"
dpkg -P apparmor
understood=false
truncate -s -1 /etc/shells
dpkg -i ua.deb
installed
dpkg -P unixagent
removed
echo "== passed"
