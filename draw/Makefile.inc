noinst_LIBRARIES += draw/libdrawing.a
draw_libdrawing_a_SOURCES = \
	draw/axis.c draw/axis.h draw/canvas.c draw/canvas.h draw/columns.c draw/columns.h draw/gif.c \
	draw/gif.h draw/label.c draw/label.h draw/movie.c draw/movie.h draw/palette.c draw/palette.h \
	draw/scale.c draw/scale.h draw/shapes.c draw/shapes.h
DRAWING_LINK = draw/libdrawing.a $(DRAW_LIBS) $(GIF_LIBS)
