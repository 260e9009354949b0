#!/busybox sh
# shellcheck shell=dash
# The first process of oldkernel.sh's guest. It mounts the files.
set -eu
/busybox mkdir -p /bin /dev /host
/busybox --install -s /bin
read -r modules </modules/order
for module in $modules; do insmod "/modules/$module.ko"; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
cd /host
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 -o nsdelegate cgroup2 sys/fs/cgroup
mount -t devtmpfs devtmpfs dev
mkdir dev/pts dev/shm
mount -t devpts -o ptmxmode=666 devpts dev/pts
for dir in dev/shm run home; do mount -t tmpfs tmpfs "$dir"; done
mount -t ext4 dev/vda tmp
mkdir tmp/var
chmod 1777 tmp tmp/var
mount -o bind tmp/var var/tmp
chmod 666 dev/fuse dev/net/tun
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
mkswap dev/vdb >dev/null
swapon dev/vdb
ip link set lo up
# A process under chroot can make no user namespace.
exec switch_root /host /bin/bash /tmp/e2e/oldkernel-guest.sh
