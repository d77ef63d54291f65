# For Rocky Linux 9 and its kin, with CRB and EPEL enabled: make dist && rpmbuild -tb pmon-*.tar.gz
# Hosts of several kinds share one LD_PRELOAD, so the trace library's path names no architecture.
%global _libdir %{_prefix}/lib
# Programs link the static libraries with any compiler.
%global _lto_cflags %{nil}

Name:           pmon
Version:        0.1.0
Release:        1%{?dist}
Summary:        Say why a PVM or MPI job was slow
License:        BSD-3-Clause
Source0:        pmon-%{version}.tar.gz

BuildRequires:  gcc make giflib-devel openmpi-devel mpich-devel
BuildRequires:  pkgconfig(glib-2.0) >= 2.68 pkgconfig(jansson) >= 2.13 pkgconfig(libsodium)
BuildRequires:  pkgconfig(cairo) pkgconfig(pangocairo) pkgconfig(libnl-route-3.0) pkgconfig(librrd)
BuildRequires:  pkgconfig(libevent) pkgconfig(inih) pkgconfig(libpcap) pkgconfig(libcap) pkgconfig(libsystemd)
BuildRequires:  pkgconfig(zlib) pkgconfig(libzstd) pkgconfig(libdw) pkgconfig(ncursesw) pkgconfig(hwloc) pkgconfig(sqlite3)
Requires:       libpmon-trace = %{version}-%{release}
Recommends:     pmond open-sans-fonts

%description
pmon traces a parallel job beside its hosts' load, and names the process or
link that held it up. These are its tools and its manual.

%package -n pmond
Summary:        Host load monitor for parallel jobs
Requires(post): systemd
Recommends:     libpmon-trace = %{version}-%{release}

%description -n pmond
This daemon runs on every host. It keeps the host's load in RRD files, holds
the streams of traced jobs and sends the probes that map the network.

%package -n libpmon-trace
Summary:        The library that pmon loads into a job's tasks

%description -n libpmon-trace
Install it on every host that runs traced jobs.

%package devel
Summary:        Header and library for a program's own regions

%description devel
For programs that mark their phases, or are built with pmon instrument.

%prep
%autosetup

%build
export PKG_CONFIG_PATH=/usr/lib64/openmpi/lib/pkgconfig:/usr/lib64/mpich/lib/pkgconfig
%configure --without-examples --without-libclang
%make_build

%install
%make_install
rm -r %{buildroot}%{_datadir}/doc/pmon

# The service is not enabled: it has nothing to do before it has the cluster's key.
%post -n pmond
systemd-sysusers pmon.conf && systemd-tmpfiles --create pmon.conf || :

%preun -n pmond
[ "$1" != 0 ] || systemctl disable --now pmond.service || :

%files
%license COPYING
%doc README.md CHANGELOG.md docs
%{_bindir}/*
%{_mandir}/man1/*
%{_datadir}/bash-completion/completions/*
%{_libdir}/pmon/*.sddf-map
%exclude %{_bindir}/pmond
%exclude %{_mandir}/man1/pmond.1*
%exclude %{_datadir}/bash-completion/completions/pmond

%files -n pmond
%dir %{_sysconfdir}/pmon
%config(noreplace) %{_sysconfdir}/pmon/pmond.conf
%{_bindir}/pmond
%{_mandir}/man1/pmond.1*
%{_datadir}/bash-completion/completions/pmond
%{_prefix}/lib/systemd/system/pmond.service
%{_datadir}/pmon
%{_prefix}/lib/sysusers.d/pmon.conf
%{_prefix}/lib/tmpfiles.d/pmon.conf

%files -n libpmon-trace
%dir %{_libdir}/pmon
%{_libdir}/pmon/*.so
%{_libdir}/pmon/pmon-sampler

%files devel
%{_includedir}/pmon.h
%{_libdir}/libpmon.a
%{_libdir}/pkgconfig/pmon.pc
%{_libdir}/pmon/*.a
