#include "draw/gif.h"

#include <gif_lib.h>
#include <string.h>

enum { TRANSPARENT = 255, PALETTE_SIZE = 255, RGB_MASK = 0xffffff };

struct Gif {
    Output *output;
    GifFileType *file;
    int width, height;
    uint32_t *shown; /* the picture so far; only what changes is written */
    bool has_failed;
};

typedef struct {
    Colour colour;
    guint count;
    int index; /* in the palette */
} Shade;

static int write_bytes(GifFileType *file, const GifByteType *bytes, int size)
{
    return (int)fwrite(bytes, 1, (size_t)size, file->UserData);
}

static void check(Gif *gif, int result)
{
    gif->has_failed |= result != GIF_OK;
}

Gif *gif_open(const char *path, int width, int height, GError **error)
{
    Output *output = output_open(path, error);
    if (!output)
        return NULL;
    size_t size = (size_t)width * (size_t)height * sizeof(uint32_t);
    Gif *gif = g_new(Gif, 1);
    *gif = (Gif){output, EGifOpen(output->stream, write_bytes, NULL), width,
                 height, memset(g_malloc(size), 0xff, size),          false};
    EGifSetGifVersion(gif->file, true);
    check(gif, EGifPutScreenDesc(gif->file, width, height, 8, 0, NULL));
    check(gif, EGifPutExtensionLeader(gif->file, APPLICATION_EXT_FUNC_CODE)); /* loop for ever */
    check(gif, EGifPutExtensionBlock(gif->file, 11, "NETSCAPE2.0"));
    check(gif, EGifPutExtensionBlock(gif->file, 3, "\1\0\0"));
    check(gif, EGifPutExtensionTrailer(gif->file));
    return gif;
}

static int distance(Colour colour, const GifColorType *entry)
{
    int red = (int)(colour >> 16) - entry->Red, green = (int)(colour >> 8 & 0xff) - entry->Green,
        blue = (int)(colour & 0xff) - entry->Blue;
    return 2 * red * red + 4 * green * green + blue * blue;
}

static int nearest(Colour colour, const GifColorType *palette, int size)
{
    int best = 0;
    for (int i = 1; i < size; i++)
        best = distance(colour, &palette[i]) < distance(colour, &palette[best]) ? i : best;
    return best;
}

static int compare_counts(const void *a, const void *b)
{
    const Shade *first = *(Shade *const *)a, *second = *(Shade *const *)b;
    return first->count != second->count ? COMPARE(second->count, first->count)
                                         : COMPARE(first->colour, second->colour);
}

/* Charts are flat colours and the soft edges between them. The commonest stay exact, and the rest
 * get an entry only if none is near, so there is no dithering and nothing flickers. */
static void choose_palette(GPtrArray *shades, GifColorType *palette)
{
    enum { ALWAYS_EXACT = 48, NEAR = 300 };
    int size = 0;
    g_ptr_array_sort(shades, compare_counts);
    POINTERS_EACH (const Shade, shade, shades) {
        bool is_needed =
            size < ALWAYS_EXACT || shades->len <= PALETTE_SIZE ||
            distance(shade->colour, &palette[nearest(shade->colour, palette, size)]) > NEAR;
        if (is_needed && size < PALETTE_SIZE)
            palette[size++] =
                (GifColorType){(GifByteType)(shade->colour >> 16),
                               (GifByteType)(shade->colour >> 8), (GifByteType)shade->colour};
    }
    POINTERS_EACH (Shade, shade, shades)
        shade->index = nearest(shade->colour, palette, size);
}

/* For each pixel that changed, its shade; NULL for the others. */
static Shade **find_changes(Gif *gif, const Canvas *image, GPtrArray *shades)
{
    cairo_surface_t *surface = cairo_get_target(image->cr);
    cairo_surface_flush(surface);
    const uint32_t *pixels =
        (const uint32_t *)(void *)cairo_image_surface_get_data(surface); /* RGB24 has no padding */
    size_t count = (size_t)gif->width * (size_t)gif->height;
    Shade **changes = g_new0(Shade *, count), *shade = NULL;
    g_autoptr(GHashTable) by_colour = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        Colour colour = pixels[i] & RGB_MASK;
        if (colour == gif->shown[i])
            continue;
        if ((!shade || shade->colour != colour) &&
            !(shade = g_hash_table_lookup(by_colour, GUINT_TO_POINTER(colour)))) {
            shade = g_memdup2(&(Shade){colour, 0, 0}, sizeof *shade);
            g_ptr_array_add(shades, shade);
            g_hash_table_insert(by_colour, GUINT_TO_POINTER(colour), shade);
        }
        shade->count++;
        changes[i] = shade;
        gif->shown[i] = colour;
    }
    return changes;
}

void gif_add_frame(Gif *gif, const Canvas *image, int hundredths_of_a_second)
{
    g_autoptr(GPtrArray) shades = g_ptr_array_new_with_free_func(g_free);
    g_autofree Shade **changes = find_changes(gif, image, shades);
    GifColorType palette[PALETTE_SIZE + 1] = {{0}};
    choose_palette(shades, palette);

    GifByteType control[4];
    EGifGCBToExtension(
        &(GraphicsControlBlock){DISPOSE_DO_NOT, false, hundredths_of_a_second, TRANSPARENT},
        control);
    check(gif, EGifPutExtension(gif->file, GRAPHICS_EXT_FUNC_CODE, sizeof control, control));
    check(gif, EGifPutImageDesc(gif->file, 0, 0, gif->width, gif->height, false,
                                &(ColorMapObject){PALETTE_SIZE + 1, 8, false, palette}));
    g_autofree GifPixelType *line = g_new(GifPixelType, gif->width);
    Shade **change = changes;
    for (int y = 0; y < gif->height; y++) {
        for (int x = 0; x < gif->width; x++, change++)
            line[x] = (GifPixelType)(*change ? (*change)->index : TRANSPARENT);
        check(gif, EGifPutLine(gif->file, line, gif->width));
    }
}

bool gif_finish(Gif *gif, GError **error)
{
    check(gif, EGifCloseFile(g_steal_pointer(&gif->file), NULL));
    return gif->has_failed ? FAIL_ERRNO(error, "cannot write %s", gif->output->path)
                           : output_commit(gif->output, error);
}

void gif_free(Gif *gif)
{
    if (gif->file)
        EGifCloseFile(gif->file, NULL);
    output_free(gif->output);
    g_free(gif->shown);
    g_free(gif);
}
