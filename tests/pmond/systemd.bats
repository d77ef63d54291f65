#!/usr/bin/env bats
# pmond's unit under a real systemd. That is booted in namespaces of its own, with cgroup v2 and no network, on a
# throw-away layer over this machine's root. With PACKAGES=DIRECTORY it installs the .deb files from there, and not this build.
# shellcheck disable=SC2016

load ../helpers

# In the new namespaces.
boot() {
    mount -t tmpfs layer layer
    mkdir layer/{upper,work,root}
    local root=$PWD/layer/root
    mount -t overlay overlay -o "lowerdir=/,upperdir=$PWD/layer/upper,workdir=$PWD/layer/work" "$root"
    tar -C installed -c . | tar -C "$root" -x --keep-directory-symlink --no-overwrite-dir
    mount -t proc proc "$root/proc"
    mount -t sysfs -o ro sysfs "$root/sys"
    mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
    mount -t tmpfs -o mode=755 dev "$root/dev"
    cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev"
    mkdir "$root/dev/pts"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
    ln -s pts/ptmx "$root/dev/ptmx"
    mount --bind "$root/proc/sys" "$root/proc/sys"
    mount -o remount,bind,ro "$root/proc/sys"
    cd "$root" || return
    pivot_root . mnt
    umount -l mnt
    mount --make-rshared /
    exec env -i container=pmon-test /lib/systemd/systemd --unit=empty.target
}

inside() {
    nsenter --target "$INIT" --all --root --wdns=/ env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root ETC="$ETC" "$@"
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    GROUP=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/pmon-test-$$
    mkdir "$GROUP" || skip "it needs cgroup v2"
    mkdir -p layer installed/etc/systemd/system/pmond.service.d
    cp -a "$PEERS"/lib/systemd installed/lib-systemd
    mkdir -p installed/usr/{bin,lib} && mv installed/lib-systemd installed/usr/lib/systemd
    cp -a "$PEERS"/bin/{systemctl,systemd-sysusers,systemd-tmpfiles} installed/usr/bin
    if [[ ${PACKAGES:-} ]]; then
        PREFIX=/usr ETC=/etc
        mkdir installed/packages && cp "$PACKAGES"/*.deb installed/packages
    else
        PREFIX=/usr/local ETC=/usr/local/etc
        make -s -C "$PMON_BUILD" install DESTDIR="$PWD/installed" >/dev/null
    fi
    printf '[Unit]\nDefaultDependencies=no\n' | tee installed/etc/systemd/system/{empty.target,pmond.service.d/alone.conf} >/dev/null
    printf '[Service]\nStandardOutput=append:/pmond.log\n' >installed/etc/systemd/system/pmond.service.d/log.conf
    sh -c 'echo 0 >"$1/cgroup.procs" && exec unshare --mount --pid --net --uts --ipc --cgroup --kill-child bash -ec "$2"' \
        - "$GROUP" "$(declare -f boot); boot" >boot.log 2>&1 3>&- &
    BOOTED=$!
    has_booted() { INIT=$(pgrep -P "$BOOTED") && inside systemctl is-active empty.target; }
    eventually has_booted || { cat boot.log && return 1; }
}

teardown() {
    [[ -z ${INIT:-} ]] || inside sh -c 'cat /pmond.log; systemctl status pmond' || true
    [[ -z ${BOOTED:-} ]] || { kill -KILL "$BOOTED" && wait "$BOOTED"; } || true
    [[ ! -d ${GROUP:-} ]] || eventually find "$GROUP" -depth -type d -exec rmdir {} +
}

@test "under systemd it keeps its state where the settings say, follows the hostname, and serves traced and untraced jobs" {
    [[ -z ${PACKAGES:-} ]] || inside sh -c 'dpkg -i /packages/*.deb'
    inside sh -ec 'ip link set lo up; systemd-sysusers; pmon keygen $ETC/pmon/key; install -d -o pmon /srv/pmon
        echo "state_dir = /srv/pmon" >>$ETC/pmon/pmond.conf
        systemd-tmpfiles --create pmon.conf; systemctl start pmond; hostname late'
    is_renamed() { inside loadmon who --json | grep -q '"late"'; }
    eventually is_renamed
    inside test -e /srv/pmon/cpu.rrd

    inside sh -ec 'group=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_7/step_0/user/task_0; mkdir -p $group; cp /bin/sh /tmp/backup
        taskset -c 0 timeout 4 /tmp/backup -c "while :; do :; done" &
        echo 0 >$group/cgroup.procs; taskset -c 0 timeout 4 sha256sum /dev/zero || wait'
    holds <(inside pmon job 7 --json) '.program == "sha256sum" and .findings[0].process == "backup"'

    inside pmon run -o /tmp/job.run -- mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 "$PREFIX"/lib/pmon/examples/stencil.openmpi
    holds <(inside pmon tally /tmp/job.run --json) '.complete and all(.tasks[]; .load_tags > 0)'
    inside systemctl reload pmond
    inside systemctl restart pmond
    inside pmon job 7
}
