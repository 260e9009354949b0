#!/bin/sh
# Ubuntu's Pro client has ua as an old name for pro, and dpkg lets only one package own a path.
set -e
for file in /usr/bin/ua /usr/share/man/man1/ua.1.gz /usr/share/bash-completion/completions/ua; do
	dpkg-divert --quiet --package unixagent --rename --add "$file"
done
