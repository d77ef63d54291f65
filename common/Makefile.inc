noinst_LIBRARIES += common/libcommon.a
common_libcommon_a_SOURCES = \
	common/address.c common/address.h common/base.c common/base.h common/card.c \
	common/card.h common/cli.c common/cli.h \
	common/client.c common/client.h common/files.c common/files.h common/heap.h common/help.c \
	common/help.h common/hostlist.c common/hostlist.h common/json.c common/json.h common/key.c \
	common/kernel.h \
	common/key.h common/ordered_map.c common/ordered_map.h common/parallel.c common/parallel.h \
	common/quantile.c common/quantile.h common/search.h common/session.c common/session.h \
	common/table.c common/table.h common/terminal.c common/terminal.h common/text.c common/text.h \
	common/text_file.c common/text_file.h common/times.c common/times.h common/units.c \
	common/units.h common/unix_socket.c common/unix_socket.h common/varint.h common/wire.c common/wire.h
COMMON_LINK = common/libcommon.a $(BASE_LIBS) -lm
