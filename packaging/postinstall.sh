#!/bin/sh
set -e
if ! grep -qsx /usr/bin/ua /etc/shells; then
	if [ -s /etc/shells ] && [ -n "$(tail -c 1 /etc/shells)" ]; then echo >>/etc/shells; fi
	echo /usr/bin/ua >>/etc/shells
fi

# A profile in /etc/apparmor.d that the parser does not understand would fail AppArmor's service at each boot.
shipped=/usr/share/ua/ua.apparmor profile=/etc/apparmor.d/ua
apparmor_parser --skip-kernel-load --skip-cache "$shipped" >/dev/null 2>&1 || exit 0
if [ -e "$profile" ] && ! grep -q '^profile ua "/usr/bin/ua" ' "$profile"; then
	echo "ua: $profile is for another copy of ua, and stays; the profile for this one is $shipped" >&2
	exit 0
fi
cp "$shipped" "$profile"
if [ -d /sys/kernel/security/apparmor ] && [ ! -e /etc/apparmor.d/disable/ua ]; then
	apparmor_parser --replace --skip-cache "$profile" || echo "ua: could not load $profile; see \`ua doctor\`" >&2
fi
