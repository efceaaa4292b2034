#include "tools/report/dump/dump.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/shared/base/map.h"
#include "tools/report/dump/details.h"
#include "tools/report/stack.h"
#include "tools/text/command_line.h"
#include "tools/text/escape.h"
#include "tools/text/units.h"

// One field may give three values: a location has a name, a file and a line.
enum { MAX_VALUES = 3 * EVENT_MAX_FIELDS, STACK_INDENT = 20, NANOSECONDS = 1000000000 };

struct value {
    const char *key;
    enum field_kind kind; // FIELD_NUMBER, _SIGNED, _REAL, _ADDRESS or _TEXT.
    uint64_t bits;
    struct text text; // Has no bytes where the event names nothing.
    bool is_extra;    // Left out of text.
};

struct values {
    struct value items[MAX_VALUES];
    size_t count;
    uint32_t stack;
};

struct dump {
    struct report *report;
    ARRAY(const char *) csv_keys;
    struct map stacks; // Those that JSON has referred to.
    struct buffer command;
    uint64_t printed;
};

static void add_text(struct values *values, const char *key, const char *text, bool is_extra)
{
    values->items[values->count++] =
        (struct value){key, FIELD_TEXT, 0, {text, text ? strlen(text) : 0}, is_extra};
}

// `pid` and `tid` are taken: they say whose event it is.
static const char *key_of(const struct field_description *field)
{
    if (strcmp(field->name, "pid") == 0)
        return "target_pid";
    return strcmp(field->name, "tid") == 0 ? "target_tid" : field->name;
}

// The table stores these as plain numbers, since an event has only one ADDRESS.
static bool is_address(const struct field_description *field)
{
    static const char *const names[] = {"bias", "start", "end", "old_address"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (strcmp(field->name, names[index]) == 0)
            return true;
    return false;
}

static void add_field(struct values *values, struct analysis *analysis,
                      const struct field_description *field, uint64_t bits)
{
    const struct catalog *catalog = analysis->catalog;
    const char *key = key_of(field);
    if (field->kind == FIELD_STACK) {
        values->stack = (uint32_t)bits;
        values->items[values->count++] = (struct value){"stack_id", .bits = bits, .is_extra = true};
        add_text(values, "site", bits ? stack_site(analysis, (uint32_t)bits) : NULL, true);
    } else if (field->kind == FIELD_LOCATION) {
        struct catalog_location place = catalog_location(catalog, bits);
        add_text(values, "name", catalog_name(catalog, place.name ?: place.function), false);
        add_text(values, "file", catalog_name(catalog, place.file), true);
        values->items[values->count++] =
            (struct value){"line", .bits = place.line, .is_extra = true};
    } else if (field->kind == FIELD_NAME) {
        add_text(values, key, bits ? catalog_name(catalog, bits) : NULL, false);
    } else if (field->kind == FIELD_MODULE) {
        add_text(values, key, bits ? catalog_module(catalog, bits).path : NULL, false);
    } else if (field->kind == FIELD_TEXT) {
        const struct text *text = (const struct text *)(uintptr_t)bits;
        struct text known = text && text->bytes ? *text : text_of("");
        values->items[values->count++] = (struct value){key, FIELD_TEXT, .text = known};
    } else {
        enum field_kind kind = is_address(field) ? FIELD_ADDRESS : field->kind;
        values->items[values->count++] = (struct value){key, kind, .bits = bits};
    }
}

static void describe(struct dump *dump, const struct event *event, struct values *values)
{
    const struct event_description *description = &event_descriptions[event->type];
    values->count = values->stack = 0;
    for (unsigned index = 0; index < description->field_count; index++)
        add_field(values, dump->report->analysis, &description->fields[index],
                  event->fields[index]);
    if (event->type == EVENT_PROCESS_START && values->count) {
        struct text *command = &values->items[values->count - 1].text;
        *command = command_line_of(*command, &dump->command);
    }
}

static double real_of(const struct value *value)
{
    double real;
    memcpy(&real, &value->bits, sizeof real);
    return real;
}

static void print_number(FILE *out, const struct value *value)
{
    if (value->kind == FIELD_REAL)
        fputs(human_round_trip(real_of(value)).text, out);
    else if (value->kind == FIELD_SIGNED)
        fprintf(out, "%" PRId64, (int64_t)value->bits);
    else
        fprintf(out, value->kind == FIELD_ADDRESS ? "0x%" PRIx64 : "%" PRIu64, value->bits);
}

static void print_text(struct dump *dump, uint32_t pid, const struct event *event,
                       const struct values *values)
{
    struct report *report = dump->report;
    struct detail_words detail = event_detail_words(event);
    fprintf(report->out, "%4" PRIu64 ".%09" PRIu64 " %7u %7u  ", event->time / NANOSECONDS,
            event->time % NANOSECONDS, pid, event->thread);
    report_style(report, STYLE_BOLD);
    fputs(event_descriptions[event->type].name, report->out);
    report_style(report, STYLE_PLAIN);
    if (detail.text[0])
        fprintf(report->out, " %s", detail.text);
    for (const struct value *value = values->items; value < values->items + values->count;
         value++) {
        if (value->is_extra || (value->kind == FIELD_TEXT && !value->text.bytes))
            continue;
        fprintf(report->out, value->kind == FIELD_TEXT ? " %s=\"" : " %s=", value->key);
        if (value->kind == FIELD_TEXT) {
            escape_terminal(report->out, value->text);
            fputc('"', report->out);
        } else {
            print_number(report->out, value);
        }
    }
    if (values->stack) {
        fputs(" at ", report->out);
        escape_terminal(report->out, text_of(stack_site(report->analysis, values->stack)));
    }
    fputc('\n', report->out);
    if (values->stack && report->options->depth)
        stack_print_callers(report, values->stack, STACK_INDENT, 1);
}

static void print_json_value(struct json *json, const struct value *value)
{
    if (value->kind == FIELD_TEXT && !value->text.bytes)
        json_null(json, value->key);
    else if (value->kind == FIELD_TEXT)
        json_text(json, value->key, value->text);
    else if (value->kind == FIELD_REAL)
        json_real(json, value->key, real_of(value));
    else if (value->kind == FIELD_SIGNED)
        json_signed(json, value->key, (int64_t)value->bits);
    else if (value->kind == FIELD_ADDRESS)
        json_address(json, value->key, value->bits);
    else
        json_number(json, value->key, value->bits);
}

static void print_json(struct dump *dump, uint32_t pid, const struct event *event,
                       const struct values *values)
{
    struct json *json = dump->report->json;
    struct detail_words detail = event_detail_words(event);
    json_begin_object(json, NULL);
    json_number(json, "time_ns", event->time);
    json_number(json, "pid", pid);
    json_number(json, "tid", event->thread);
    json_string(json, "type", event_descriptions[event->type].name);
    if (detail.text[0])
        json_string(json, "detail", detail.text);
    for (size_t index = 0; index < values->count; index++)
        print_json_value(json, &values->items[index]);
    json_end_object(json);
    if (values->stack)
        map_put(&dump->stacks, values->stack, true);
}

static void print_csv_field(FILE *out, const char *key, const struct values *values)
{
    fputc(',', out);
    for (const struct value *value = values->items; value < values->items + values->count;
         value++) {
        if (strcmp(value->key, key) != 0)
            continue;
        if (value->kind != FIELD_TEXT)
            print_number(out, value);
        else if (value->text.bytes)
            escape_csv(out, value->text);
    }
}

static void print_csv(struct dump *dump, uint32_t pid, const struct event *event,
                      const struct values *values)
{
    FILE *out = dump->report->out;
    fprintf(out, "%" PRIu64 ",%u,%u,\"%s\",\"%s\"", event->time, pid, event->thread,
            event_descriptions[event->type].name, event_detail_words(event).text);
    ARRAY_FOR_EACH (key, &dump->csv_keys)
        print_csv_field(out, *key, values);
    fputc('\n', out);
}

static bool matches(struct dump *dump, const struct event *event, const struct values *values)
{
    struct analysis *analysis = dump->report->analysis;
    if (report_matches(&analysis->options, event_descriptions[event->type].name))
        return true;
    for (const struct value *value = values->items; value < values->items + values->count; value++)
        if (value->text.bytes && report_matches_text(&analysis->options, value->text))
            return true;
    return values->stack && stack_matches(analysis, values->stack);
}

static void print_event(void *state, struct model_thread *thread, const struct event *event)
{
    struct dump *dump = state;
    struct report *report = dump->report;
    struct values values;
    if (!model_counts(report->analysis->model, thread) ||
        (report->options->top && dump->printed == report->options->top))
        return;
    describe(dump, event, &values);
    if (!matches(dump, event, &values))
        return;
    dump->printed++;
    if (report->json)
        print_json(dump, thread->process->pid, event, &values);
    else if (report->format == FORMAT_CSV)
        print_csv(dump, thread->process->pid, event, &values);
    else
        print_text(dump, thread->process->pid, event, &values);
}

static void add_csv_keys(struct dump *dump, enum event_type type)
{
    struct values values;
    describe(dump, &(struct event){.type = type}, &values);
    for (size_t index = 0; index < values.count; index++) {
        bool is_known = false;
        ARRAY_FOR_EACH (key, &dump->csv_keys)
            is_known |= strcmp(*key, values.items[index].key) == 0;
        if (!is_known)
            *ARRAY_ADD(&dump->csv_keys) = values.items[index].key;
    }
}

static void print_head(struct dump *dump)
{
    struct report *report = dump->report;
    report_explain(report,
                   "One event a line, in the order of time, which counts from the trace's start. "
                   "Events of two threads within a microsecond may be swapped. Tid 0 marks what "
                   "the collector added. A flight snapshot has only the events still in its ring.");
    if (report->json) {
        report->json->line_depth = 2;
        json_begin_array(report->json, "events");
    } else if (report->format == FORMAT_CSV) {
        fputs("time_ns,pid,tid,type,detail", report->out);
        ARRAY_FOR_EACH (key, &dump->csv_keys)
            fprintf(report->out, ",%s", *key);
        fputc('\n', report->out);
    } else {
        report_line(report, 0, STYLE_DIM, "%14s %7s %7s  event", "seconds", "pid", "tid");
    }
}

// Each stack is written once, since it is a hundred times the size of an event.
static void print_json_stacks(struct dump *dump)
{
    struct json *json = dump->report->json;
    struct analysis *analysis = dump->report->analysis;
    json_end_array(json);
    json_begin_array(json, "stacks");
    for (uint64_t id = 1; id <= catalog_counts(analysis->catalog).stacks; id++) {
        if (!map_get(&dump->stacks, id))
            continue;
        json_begin_object(json, NULL);
        json_number(json, "stack_id", id);
        stack_json(json, "stack", analysis, (uint32_t)id);
        json_end_object(json);
    }
    json_end_array(json);
}

int dump_events(struct analysis *analysis, const struct event_selection *selection)
{
    struct dump dump = {.report = report_begin(analysis)};
    for (int type = 0; type < EVENT_TYPE_LIMIT; type++) {
        if (!selection->types[type] || !event_descriptions[type].name)
            continue;
        model_subscribe(analysis->model, type, print_event, &dump);
        add_csv_keys(&dump, type);
    }
    print_head(&dump);
    analysis_run(analysis);
    if (dump.report->json)
        print_json_stacks(&dump);
    ARRAY_FREE(&dump.csv_keys);
    map_free(&dump.stacks);
    buffer_free(&dump.command);
    return report_end(dump.report);
}
