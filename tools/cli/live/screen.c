#include "tools/cli/live/screen.h"

#include <curses.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "tools/collect/control/client.h"
#include "tools/report/top/page.h"
#include "tools/text/escape.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { ESCAPE = 27, ESCAPE_DELAY_MS = 50, FOOTER_LINES = 2, PAGE_ROWS = 10 };
enum { PAIR_CHART = 1, PAIR_ALERT };

struct screen_state {
    struct watch *watch;
    struct top_view view;
    top_page stacks; // Those of the row that is open, or empty.
    size_t first_stack_line;
    char *notice; // The answer to the last key, or NULL.
    bool paused, quitting;
};

static void draw_line(int row, const char *text, enum top_style style)
{
    const attr_t attributes[] = {
        [TOP_PLAIN] = A_NORMAL,
        [TOP_TITLE] = A_BOLD,
        [TOP_HEADING] = A_BOLD | A_UNDERLINE,
        [TOP_SELECTED] = A_REVERSE,
        [TOP_CHART] = COLOR_PAIR(PAIR_CHART),
        [TOP_ALERT] = A_BOLD | COLOR_PAIR(PAIR_ALERT),
        [TOP_DIM] = A_DIM,
    };
    if (move(row, 0) == ERR)
        return;
    char *shown = escape_copy((struct text){text, escape_prefix_length(text_of(text), COLS)});
    clrtoeol();
    attrset(attributes[style]);
    addstr(shown);
    free(shown);
}

static void draw_page(const top_page *page, size_t first, size_t height)
{
    for (size_t index = first; index < LESSER(page->count, first + height); index++)
        draw_line((int)(index - first), page->items[index].text, page->items[index].style);
}

static const char *status_of(const struct screen_state *screen)
{
    if (screen->notice)
        return screen->notice;
    if (screen->paused)
        return "Paused. The recording goes on; press p to catch up.";
    if (screen->watch->shown.follower.is_broken)
        return "The collector is gone, or records faster than this view can follow.";
    if (!screen->watch->shown.follower.feed)
        return "The recording has ended.";
    return watch_is_behind(screen->watch) ? "This view is several seconds behind the process." : "";
}

static void draw(struct screen_state *screen)
{
    struct watch *watch = screen->watch;
    struct analysis *analysis = watch->shown.follower.analysis;
    top_page page = {0};
    screen->view.width = (unsigned)COLS;
    screen->view.height = (unsigned)GREATER(LINES - FOOTER_LINES, 1);
    screen->view.stands_in = watch_stands_in(watch, &screen->view.percent_read);
    erase();
    if (screen->stacks.count)
        draw_page(&screen->stacks, screen->first_stack_line, screen->view.height);
    else if (watch->shown.updates)
        top_page_overview(&page, analysis, &watch->shown.figures, &screen->view);
    else
        top_page_add(&page, TOP_TITLE, "holdup top: reading what was recorded so far, %s events",
                     human_count(analysis ? analysis->replay->events : 0).text);
    draw_page(&page, 0, screen->view.height);
    top_page_free(&page);
    draw_line(LINES - 2, status_of(screen), TOP_ALERT);
    draw_line(LINES - 1,
              screen->stacks.count
                  ? "arrows scroll  Enter back  w snapshot  q quit"
                  : "arrows select  Tab panel  Enter stack  s sort  p pause  w snapshot  q quit",
              TOP_DIM);
    refresh();
}

// `position` plus `step`, kept below `count`.
static size_t moved(size_t position, int step, size_t count)
{
    long last = (long)GREATER(count, 1) - 1, wanted = LESSER((long)position, last) + step;
    return (size_t)GREATER(0, LESSER(wanted, last));
}

static void move_cursor(struct screen_state *screen, int step)
{
    struct top_view *view = &screen->view;
    size_t hidden = screen->stacks.count - LESSER(screen->stacks.count, view->height);
    if (screen->stacks.count)
        screen->first_stack_line = moved(screen->first_stack_line, step, hidden + 1);
    else
        view->row = moved(view->row, step, screen->watch->shown.figures.panels[view->panel].count);
}

static void change_panel(struct screen_state *screen, unsigned step)
{
    top_page_free(&screen->stacks);
    screen->view.panel = (screen->view.panel + step) % PANEL_COUNT;
    screen->view.row = 0;
}

static void toggle_stacks(struct screen_state *screen)
{
    const top_rows *rows = &screen->watch->shown.figures.panels[screen->view.panel];
    screen->first_stack_line = 0;
    if (screen->stacks.count)
        top_page_free(&screen->stacks);
    else if (rows->count)
        top_page_stacks(&screen->stacks, screen->watch->shown.follower.analysis,
                        &rows->items[moved(screen->view.row, 0, rows->count)]);
}

static void take_snapshot(struct screen_state *screen)
{
    char path[PATH_MAX];
    struct failure failure;
    draw_line(LINES - 2, "Writing a snapshot...", TOP_ALERT);
    refresh();
    screen->notice = control_snapshot(screen->watch->pid, NULL, path, &failure)
                         ? string_format("Wrote %s", path)
                         : string_format("%s", failure.text);
}

static void handle_key(struct screen_state *screen, int key)
{
    free(screen->notice);
    screen->notice = NULL;
    if (key == 'q')
        screen->quitting = true;
    else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
        move_cursor(screen, key == KEY_PPAGE ? -PAGE_ROWS : -1);
    else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
        move_cursor(screen, key == KEY_NPAGE ? PAGE_ROWS : 1);
    else if (key == '\t' || key == KEY_RIGHT)
        change_panel(screen, 1);
    else if (key == KEY_BTAB || key == KEY_LEFT)
        change_panel(screen, PANEL_COUNT - 1);
    else if (key == '\n' || key == KEY_ENTER)
        toggle_stacks(screen);
    else if (key == ESCAPE)
        top_page_free(&screen->stacks);
    else if (key == 's')
        top_view_sort_next(&screen->view);
    else if (key == 'p' || key == ' ')
        screen->paused = !screen->paused;
    else if (key == 'w')
        take_snapshot(screen);
}

static void set_up_terminal(void)
{
    const char *no_color = getenv("NO_COLOR");
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    if ((no_color && *no_color) || start_color() == ERR || use_default_colors() == ERR)
        return;
    init_pair(PAIR_CHART, COLOR_CYAN, -1);
    init_pair(PAIR_ALERT, COLOR_YELLOW, -1);
}

// Under nohup no signal says so.
static bool terminal_is_gone(void)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, 0) > 0 && input.revents & (POLLHUP | POLLERR);
}

bool screen_run(struct watch *watch, bool unicode)
{
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return false;
    set_up_terminal();
    struct screen_state screen = {watch, .view = {.unicode = unicode, .has_cursor = true}};
    for (bool changed = true; !screen.quitting && !terminal_is_gone();) {
        if (changed)
            draw(&screen);
        // The feed is read during a pause too, or the collector would give up on it.
        bool was_open = watch->shown.follower.feed;
        watch_read(watch, STDIN_FILENO);
        changed = was_open && (!watch->shown.follower.feed || !watch->shown.updates);
        for (int key; !screen.quitting && (key = getch()) != ERR;) {
            handle_key(&screen, key);
            draw(&screen);
        }
        changed |= !screen.paused && watch_update(watch);
    }
    endwin();
    delscreen(terminal);
    top_page_free(&screen.stacks);
    free(screen.notice);
    return true;
}
