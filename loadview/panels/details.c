#include "loadview/panels/details.h"

#include "loadview/panels/states.h"

#include <math.h>

enum { LEAST_BOX_WIDTH = 3, LEAST_NAMED_WIDTH = 34, MARK_PITCH = 8 };

typedef struct {
    Canvas *canvas;
    const Scene *scene;
    const Row *row;
    Window window;
    float *small;  /* by lane and column: regions too short for a box */
    GArray *marks; /* Piece */
} Drawing;

static Box box_of(const Drawing *drawing, const Piece *piece, double top, double height)
{
    double left = fmax(window_position(drawing->window, piece->from_ns), 0),
           right = fmin(window_position(drawing->window, piece->to_ns), drawing->window.columns);
    return (Box){drawing->scene->plot.x + left, top, right - left, height};
}

static double lane_top(const Row *row, int lane)
{
    return row->top - (row->lanes - lane) * LANE_HEIGHT;
}

/* A name that would lose most of its letters is left out. */
static void write_name(Canvas *canvas, Box box, Colour ground, const char *name)
{
    Style style = {10, colour_on(ground), ALIGN_CENTRE, false, box.width - 6};
    if (box.width >= LEAST_NAMED_WIDTH && box.height >= 10 &&
        (box.width > 110 ||
         label_width(canvas, STYLE(10, .alignment = ALIGN_LEFT), name) <= style.max_width))
        label_draw(canvas, box_centre(box), style, "%s", name);
}

static void draw_region(Drawing *drawing, const Piece *piece, const Nest *nest)
{
    static const Colour tints[] = {COLOUR_REGION, 0xb5d0ec, 0xcde6e0, 0xdcd9ee, 0xc2cfdf};
    const Choice *choice = drawing->scene->choice;
    const char *name = atlas_site(choice->atlas, nest->site)->name;
    Box box = box_of(drawing, piece, lane_top(drawing->row, nest->depth), LANE_HEIGHT - 1);
    if (piece->form != FORM_EXACT || box.width < LEAST_BOX_WIDTH) {
        window_spread(drawing->window,
                      drawing->small + (size_t)nest->depth * (size_t)drawing->window.columns, piece,
                      (double)piece->amount);
        return;
    }
    Colour ground = choice->sites[nest->site] == LOOK_HIGHLIGHTED
                        ? COLOUR_HIGHLIGHT
                        : tints[g_str_hash(name) % G_N_ELEMENTS(tints)];
    box.width -= 0.5;
    fill_box(drawing->canvas, box, box.width > 12 ? 2 : 0, ground);
    write_name(drawing->canvas, box, ground, name);
}

static void draw_call(Drawing *drawing, const Piece *piece, const Nest *nest)
{
    const Choice *choice = drawing->scene->choice;
    const AtlasSite *site = atlas_site(choice->atlas, nest->site);
    Box box = box_of(drawing, piece, drawing->row->top,
                     scene_row_box(drawing->scene, drawing->row).height);
    if (piece->form != FORM_EXACT || box.width < LEAST_NAMED_WIDTH ||
        !choice_shows(choice, (int)site->state))
        return;
    bool is_lit = choice->sites[nest->site] == LOOK_HIGHLIGHTED ||
                  choice->parts[site->state] == LOOK_HIGHLIGHTED;
    write_name(drawing->canvas, box,
               states_colour(choice, is_lit ? LAYER_HIGHLIGHT : (int)site->state), site->name);
}

static void draw_piece(void *data, const Piece *piece)
{
    Drawing *drawing = data;
    const Choice *choice = drawing->scene->choice;
    const Nest *nest = atlas_nest(choice->atlas, piece->key);
    if (choice->sites[nest->site] == LOOK_HIDDEN)
        return;
    if (atlas_state(choice->atlas, nest->site) != STATE_COMPUTING)
        draw_call(drawing, piece, nest);
    else if (nest->depth < drawing->row->lanes)
        draw_region(drawing, piece, nest);
}

static void keep_mark(void *data, const Piece *piece)
{
    g_array_append_vals(((Drawing *)data)->marks, piece, 1);
}

static void draw_marks(Drawing *drawing)
{
    g_autofree bool *is_taken = g_new0(bool, drawing->window.columns / MARK_PITCH + 1);
    ARRAY_EACH (const Piece, mark, drawing->marks) {
        int column = window_column(drawing->window, mark->to_ns);
        Spot tip = {drawing->scene->plot.x + column + 0.5, drawing->row->top + 7};
        if (is_taken[column / MARK_PITCH])
            continue;
        is_taken[column / MARK_PITCH] = true;
        draw_arrow(drawing->canvas, (Spot){tip.x, tip.y - 7}, tip, COLOUR_INK, 1, 1.6);
    }
}

bool details_draw(Canvas *canvas, const Scene *scene, const Row *row)
{
    if (row->tasks->len != 1 || row->cpu != NOBODY || scene->row_height < LEAST_LABELLED_HEIGHT)
        return false;
    int task = *ARRAY_AT(int, row->tasks, 0), count = scene->window.columns;
    g_autofree float *small = g_new0(float, (size_t)row->lanes *(size_t)count + 1);
    g_autoptr(GArray) marks = ARRAY_OF(Piece);
    Drawing drawing = {canvas, scene, row, scene_window_of(scene, task), small, marks};
    Query mix = window_query(drawing.window, FORM_MIX),
          groups = window_query(drawing.window, FORM_GROUP);
    atlas_read(scene->atlas, TRACK_CALLS, task, &mix, draw_piece, &drawing);
    for (int lane = 0; lane < row->lanes; lane++)
        fill_columns(canvas, (Box){scene->plot.x, lane_top(row, lane), count, LANE_HEIGHT - 1},
                     NULL, small + (size_t)lane * (size_t)count, count, COLOUR_REGION);
    atlas_read(scene->atlas, TRACK_MARKS, task, &groups, keep_mark, &drawing);
    draw_marks(&drawing);
    return marks->len;
}
