#!/bin/bash
# Runs the tests in oldkernel.sh's guest. The kernel's command line sets user and userns.
set -eu
[ $$ = 1 ] || { echo "this is for the guest of oldkernel.sh" >&2; exit 2; }
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin HOME=/home/tester
install -d -o "${user:?}" -g "$user" "$HOME"
if [ "${userns:?}" = no ]; then
	echo 0 >/proc/sys/user/max_user_namespaces
	export UA_TEST_CONFINE=host TMPDIR=/var/tmp
fi

# As systemd lays out a user's service and a terminal's scope in it.
cd /sys/fs/cgroup
mkdir -p delegated/tests
for dir in . delegated; do echo +cpu +io +memory +pids >"$dir/cgroup.subtree_control"; done
chown -R "$user:$user" delegated
if [ "$user" = 0 ]; then python3 -c 'import os; os.setxattr("delegated", "user.delegate", b"1")'; fi
echo $$ >delegated/tests/cgroup.procs

cd /tmp/e2e
mapfile -d '' flags <flags
echo "Linux $(uname -rv), user $user, user namespaces: $userns"
UA_TEST_BUILT=$PWD/built UA_TEST_CGROUP=required setpriv --reuid "$user" --regid "$user" --clear-groups ./e2e.test "${flags[@]}" </dev/null 2>&1 | cat
echo "${PIPESTATUS[0]}" >/dev/ttyS1
# This returns when the console has sent everything.
stty sane
echo o >/proc/sysrq-trigger
while :; do :; done # the kernel panics if this process ends first
