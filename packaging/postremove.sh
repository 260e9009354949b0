#!/bin/sh
# dpkg says why it calls, and rpm how many versions remain. An upgrade undoes nothing.
set -e
case $1 in
remove | abort-install)
	for file in /usr/bin/ua /usr/share/man/man1/ua.1.gz /usr/share/bash-completion/completions/ua; do
		dpkg-divert --quiet --package unixagent --rename --remove "$file"
	done
	;;
0) ;;
*) exit 0 ;;
esac

if [ -f /etc/shells ]; then sed -i --follow-symlinks '\|^/usr/bin/ua$|d' /etc/shells; fi
sed -n 's|^\([^:]*\):.*:/usr/bin/ua$|ua: \1 cannot log in until given another shell: chsh -s /bin/bash \1|p' /etc/passwd >&2

profile=/etc/apparmor.d/ua
if grep -qs '^profile ua "/usr/bin/ua" ' "$profile"; then
	if [ -d /sys/kernel/security/apparmor ]; then
		apparmor_parser --remove "$profile" 2>/dev/null || true # it may not be loaded
	fi
	rm "$profile"
fi
