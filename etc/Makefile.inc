EXTRA_DIST += etc/pmond.conf.in etc/pmond.service.in etc/pmon.sysusers etc/pmon.tmpfiles.in

systemdunitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
tmpfilesdir = $(prefix)/lib/tmpfiles.d

if HAVE_DAEMON
nodist_systemdunit_DATA = etc/pmond.service
nodist_sysusers_DATA = etc/sysusers/pmon.conf
nodist_tmpfiles_DATA = etc/tmpfiles/pmon.conf
nodist_doc_DATA = etc/pmond.conf
prometheusdir = $(pkgdatadir)/prometheus
dist_prometheus_DATA = etc/prometheus/alerts.yml etc/prometheus/dashboard.json
endif

SERVICE_FILES = etc/pmond.conf etc/pmond.service etc/sysusers/pmon.conf etc/tmpfiles/pmon.conf
CLEANFILES += $(SERVICE_FILES)
FILL_IN = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|@bindir[@]|$(bindir)|' \
	-e 's|@libdir[@]|$(libdir)|' -e 's|@includedir[@]|$(includedir)|' -e 's|@version[@]|$(VERSION)|' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|' -e 's|@localstatedir[@]|$(localstatedir)|' $< >$@

etc/pmond.conf: etc/pmond.conf.in Makefile
	$(FILL_IN)
etc/pmond.service: etc/pmond.service.in Makefile
	$(FILL_IN)
etc/sysusers/pmon.conf: etc/pmon.sysusers
	$(FILL_IN)
etc/tmpfiles/pmon.conf: etc/pmon.tmpfiles.in Makefile
	$(FILL_IN)

if HAVE_DAEMON
# An administrator's settings are never overwritten.
install-data-local: etc/pmond.conf
	$(MKDIR_P) "$(DESTDIR)$(sysconfdir)/pmon"
	test -e "$(DESTDIR)$(sysconfdir)/pmon/pmond.conf" || \
		$(INSTALL_DATA) etc/pmond.conf "$(DESTDIR)$(sysconfdir)/pmon/pmond.conf"

uninstall-local: etc/pmond.conf
	! cmp -s etc/pmond.conf "$(DESTDIR)$(sysconfdir)/pmon/pmond.conf" || \
		rm "$(DESTDIR)$(sysconfdir)/pmon/pmond.conf"
endif

# bash-completion looks for a file with the command's name.
completiondir = $(datadir)/bash-completion/completions
nodist_completion_DATA = $(bin_PROGRAMS:bin/%=etc/completions/%)
EXTRA_DIST += etc/completion.bash
CLEANFILES += $(nodist_completion_DATA)
etc/completions/%: etc/completion.bash
	$(FILL_IN)
