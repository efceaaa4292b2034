#include "runtime/shared/wire/schema.h"

#include <string.h>

#define SPELL_FIELD(kind, name) " " #kind " " #name
#define SPELL_EVENT(code, type, member, detail, fields) #code " " #member fields ";"
const char schema_of_event_table[] = EVENT_TABLE(SPELL_EVENT, SPELL_FIELD);

// clang-format off
const char schema_of_format_1[] =
    "1 process_start NUMBER pid NUMBER parent_pid NUMBER parent NAME executable TEXT command;"
    "2 process_end NUMBER status;3 exit NUMBER status;4 spawn NUMBER pid TEXT path;"
    "5 thread_start;6 thread_end;7 thread_name NUMBER tid TEXT name;"
    "8 module_map MODULE module NUMBER bias NUMBER start NUMBER end;"
    "9 module_unmap NUMBER start NUMBER end;10 lost NUMBER count;11 notice TEXT text;"
    "12 allocator MODULE module;13 snapshot_request TEXT reason;"
    "16 alloc STACK stack NUMBER size ADDRESS address;17 free ADDRESS address;"
    "18 free_suspect STACK stack ADDRESS address;19 realloc_failed ADDRESS address;"
    "20 map STACK stack NUMBER length ADDRESS address;21 unmap NUMBER length ADDRESS address;"
    "22 remap STACK stack NUMBER old_length NUMBER old_address NUMBER length ADDRESS address;"
    "23 resident NUMBER anonymous NUMBER file NUMBER shared NUMBER recorder;"
    "24 allocator_stats NUMBER allocated NUMBER active NUMBER resident NUMBER mapped NUMBER retained;"
    "25 pool_alloc STACK stack NAME pool NUMBER size ADDRESS address;"
    "26 pool_free STACK stack NAME pool NUMBER size ADDRESS address;27 pool_drop NAME pool;"
    "32 lock_acquire STACK stack ADDRESS lock;33 lock_release ADDRESS lock;"
    "34 lock_wait STACK stack NUMBER owner ADDRESS lock;"
    "35 lock_wait_end NUMBER error ADDRESS lock;36 lock_blame STACK stack ADDRESS lock;"
    "37 lock_reset ADDRESS lock;38 condition_wait STACK stack ADDRESS lock;"
    "39 condition_wake STACK stack ADDRESS lock;40 lock_name NAME name ADDRESS lock;"
    "41 lock_mark LOCATION location ADDRESS lock;48 zone_begin LOCATION location;"
    "49 zone_end LOCATION location;50 zone_stack STACK stack;51 zone_text TEXT text;"
    "52 zone_value NUMBER value;53 zone_color NUMBER color;54 zone_name NAME name;"
    "55 frame NAME set;56 plot_integer NAME name SIGNED value;57 plot_real NAME name REAL value;"
    "58 plot_config NAME name NAME unit NUMBER color;"
    "59 message STACK stack NUMBER color TEXT text;60 app_info TEXT text;"
    "61 fiber_name NUMBER fiber TEXT name;62 fiber_hint NUMBER fiber SIGNED group;"
    "63 fiber_enter NUMBER fiber;64 fiber_leave;65 fiber_end NUMBER fiber;"
    "72 gpu_context NUMBER context NAME name REAL period_ns NUMBER gpu_time;"
    "73 gpu_calibration NUMBER context NUMBER gpu_time NUMBER clock_ns;"
    "74 gpu_span NUMBER context LOCATION location NUMBER gpu_begin NUMBER gpu_end;"
    "75 sample STACK stack NAME kind NUMBER weight NUMBER tid NUMBER clock_ns;"
    "76 hardware_sample STACK stack NAME counter NUMBER weight NUMBER tid NUMBER clock_ns;"
    "77 context_switch NUMBER cpu NUMBER old_tid NUMBER new_tid NAME reason NUMBER clock_ns;"
    "78 thread_wakeup NUMBER cpu NUMBER tid NUMBER waker_tid NUMBER clock_ns;"
    "79 thread_process NUMBER tid NUMBER pid NAME process_name;"
    "80 cpu_topology NUMBER cpu NUMBER package NUMBER die NUMBER core;"
    "81 system_time REAL busy_percent;82 system_power NAME domain NUMBER microjoules;";
// clang-format on

// Takes the text up to the next separator from `rest`.
static struct text take(struct text *rest, char separator)
{
    const char *end = rest->length ? memchr(rest->bytes, separator, rest->length) : NULL;
    struct text taken = {rest->bytes, end ? (size_t)(end - rest->bytes) : rest->length};
    *rest = end ? (struct text){end + 1, rest->length - taken.length - 1} : text_of("");
    return taken;
}

static bool spells(struct text text, const char *word)
{
    return text.length == strlen(word) && memcmp(text.bytes, word, text.length) == 0;
}

static unsigned code_of(struct text digits)
{
    unsigned code = 0;
    for (size_t i = 0; i < digits.length && code < EVENT_TYPE_LIMIT; i++)
        code = code * 10 +
               ((uint8_t)(digits.bytes[i] - '0') < 10 ? digits.bytes[i] - '0' : EVENT_TYPE_LIMIT);
    return code;
}

static void add_field(struct stored_layout *layout, const struct event_description *known,
                      struct text kind_word, struct text name)
{
    static const char *const kinds[] = {
        [FIELD_NUMBER] = "NUMBER",     [FIELD_SIGNED] = "SIGNED", [FIELD_REAL] = "REAL",
        [FIELD_ADDRESS] = "ADDRESS",   [FIELD_STACK] = "STACK",   [FIELD_NAME] = "NAME",
        [FIELD_LOCATION] = "LOCATION", [FIELD_MODULE] = "MODULE", [FIELD_TEXT] = "TEXT",
    };
    __auto_type field = &layout->fields[layout->field_count];
    field->kind = FIELD_NAME; // Any later kind is stored as an id.
    field->place = SCHEMA_UNKNOWN_FIELD;
    for (unsigned kind = 0; kind < COUNT_OF(kinds); kind++)
        if (spells(kind_word, kinds[kind]))
            field->kind = (uint8_t)kind;
    for (unsigned place = 0; place < known->field_count; place++)
        if (spells(name, known->fields[place].name) &&
            spells(kind_word, kinds[known->fields[place].kind]))
            field->place = (uint8_t)place;
    layout->differs |= field->place != layout->field_count++;
}

static bool add_event(struct schema *schema, struct text row)
{
    unsigned code = code_of(take(&row, ' '));
    if (!code || code >= EVENT_TYPE_LIMIT || schema->layouts[code].exists)
        return false;
    const struct event_description *known = &event_descriptions[code];
    struct stored_layout *layout = &schema->layouts[code];
    *layout = (struct stored_layout){.exists = true, .is_known = known->name};
    take(&row, ' '); // The name is for people.
    while (row.length && layout->field_count < SCHEMA_MAX_FIELDS) {
        struct text kind = take(&row, ' ');
        add_field(layout, known, kind, take(&row, ' '));
    }
    layout->differs |= !layout->is_known || layout->field_count != known->field_count;
    return !row.length;
}

bool schema_parse(struct schema *schema, struct text text)
{
    for (unsigned code = 0; code < EVENT_TYPE_LIMIT; code++)
        schema->layouts[code] = (struct stored_layout){.differs = true};
    bool well_formed = text.length > 0;
    while (well_formed && text.length)
        well_formed = add_event(schema, take(&text, ';'));
    if (!well_formed)
        memset(schema, 0, sizeof *schema);
    return well_formed;
}
