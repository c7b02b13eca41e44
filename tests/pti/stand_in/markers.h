/* Markers, which a real program makes through MSTX, and their domains. */

enum { INSTANT = 1, RANGE_START = 2, RANGE_END = 4, LONGEST_NAME = 254 };
typedef struct Domain { const char *name; _Atomic bool off; struct Domain *next; } Domain;
typedef struct Range { u64 id; Domain *domain; struct Range *next; } Range;

static pthread_mutex_t marker_lock = PTHREAD_MUTEX_INITIALIZER;
static Domain *domains;
static Range *ranges;
static _Atomic u64 last_marker;

static Domain *domain_named(const char *name) {
    pthread_mutex_lock(&marker_lock);
    Domain *domain = domains;
    while (domain && strcmp(domain->name, name)) domain = domain->next;
    if (!domain) {
        domain = malloc(sizeof *domain);
        *domain = (Domain){strdup(name), false, domains};
        domains = domain;
    }
    pthread_mutex_unlock(&marker_lock);
    return domain;
}

static int switch_domain(const char *name, bool off) {
    if (!name || strlen(name) > LONGEST_NAME) return INVALID_PARAMETER;
    domain_named(name)->off = off;
    return SUCCESS;
}

int msptiActivityDisableMarkerDomain(const char *name) { return switch_domain(name, true); }

int msptiActivityEnableMarkerDomain(const char *name) { return switch_domain(name, false); }

static void emit_marker(u32 flag, u64 id, const char *name, const char *domain) {
    identify_caller();
    emit(&(Marker){MARKER, flag, 0, now(), id, caller.pid, caller.tid, name, domain}, sizeof(Marker));
}

static u64 new_marker(u32 flag, const char *name, const Domain *domain) {
    if (domain->off || strlen(name) > LONGEST_NAME) return 0;
    u64 id = ++last_marker;
    emit_marker(flag, id, kept(name), domain->name);
    return id;
}

void stand_in_mark(const char *name, const char *domain) { new_marker(INSTANT, name, domain_named(domain)); }

u64 stand_in_range_start(const char *name, const char *domain_name) {
    Domain *domain = domain_named(domain_name);
    u64 id = new_marker(RANGE_START, name, domain);
    if (!id) return 0;
    Range *range = malloc(sizeof *range);
    pthread_mutex_lock(&marker_lock);
    *range = (Range){id, domain, ranges};
    ranges = range;
    pthread_mutex_unlock(&marker_lock);
    return id;
}

void stand_in_range_end(u64 id) {
    pthread_mutex_lock(&marker_lock);
    Range *range = ranges;
    while (range && range->id != id) range = range->next;
    pthread_mutex_unlock(&marker_lock);
    if (range && !range->domain->off) emit_marker(RANGE_END, id, "", "");
}
