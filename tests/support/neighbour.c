/* A module that does what other modules may do beside vstate.
 *
 *   NEIGHBOUR.ON event key command [arg ...]  runs the command from the callback of that event, once
 *   NEIGHBOUR.FILTER [word]                   starts a command filter, which adds the word to each SET
 *   NEIGHBOUR.SEEN                            what the filter has seen since it was last asked
 *   NEIGHBOUR.COUNT                           the most SETs or XADDs in a row that had one and the same
 *                                             string as their first option, since it was last asked
 */
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct String String;
typedef int Command(void *ctx, String **argv, int argc);

static void (*SetModuleAttribs)(void *, const char *, int, int);
static int (*CreateCommand)(void *, const char *, Command *, const char *, int, int, int);
static int (*GetKeyspaceNotificationFlagsAll)(void);
static int (*SubscribeToKeyspaceEvents)(void *, int, int (*)(void *, int, const char *, String *));
static void *(*RegisterCommandFilter)(void *, void (*)(void *), int);
static int (*CommandFilterArgsCount)(void *);
static String *(*CommandFilterArgGet)(void *, int);
static int (*CommandFilterArgInsert)(void *, int, String *);
static String *(*CreateStringFromString)(void *, String *);
static const char *(*StringPtrLen)(String *, size_t *);
static void *(*Call)(void *, const char *, const char *, ...);
static void (*FreeCallReply)(void *);
static int (*ReplyWithLongLong)(void *, long long);
static void (*RetainString)(void *, String *);
static int (*ReplyWithCString)(void *, const char *);

enum { MAX_RULES = 64, MAX_WORDS = 16 };

/* Each has the arguments of its NEIGHBOUR.ON. One that has run has no words. */
static struct {
    String *words[MAX_WORDS];
    int count;
} rules[MAX_RULES];
static int rule_count;
static String *added_word;
static char seen[4096];

static const char *text(String *string) { return StringPtrLen(string, NULL); }

static int on_event(void *ctx, int type, const char *event, String *key) {
    for (int i = 0; i < rule_count; i++) {
        String **words = rules[i].words;
        int count = rules[i].count;
        if (count == 0 || strcmp(text(words[0]), event) || strcmp(text(words[1]), text(key))) continue;
        rules[i].count = 0;
        void *reply = Call(ctx, text(words[2]), "!v", words + 3, (size_t)(count - 3));
        if (reply) FreeCallReply(reply);
    }
    return 0;
}

static int on(void *ctx, String **argv, int argc) {
    if (argc < 4 || argc > MAX_WORDS || rule_count == MAX_RULES) return ReplyWithCString(ctx, "refused");
    for (int i = 1; i < argc; i++) rules[rule_count].words[i - 1] = CreateStringFromString(NULL, argv[i]);
    rules[rule_count++].count = argc - 1;
    return ReplyWithCString(ctx, "OK");
}

/* Notes a command as a line, with the first 10 bytes of each argument. */
static void filter(void *command) {
    int count = CommandFilterArgsCount(command);
    for (int i = 0; i < count; i++) {
        size_t used = strlen(seen);
        const char *word = text(CommandFilterArgGet(command, i));
        snprintf(seen + used, sizeof seen - used, "%.10s%c", word, i + 1 < count ? ' ' : '\n');
    }
    if (added_word && strcasecmp(text(CommandFilterArgGet(command, 0)), "SET") == 0) {
        CommandFilterArgInsert(command, count, CreateStringFromString(NULL, added_word));
    }
}

static int start_filter(void *ctx, String **argv, int argc) {
    if (argc > 1) added_word = CreateStringFromString(NULL, argv[1]);
    RegisterCommandFilter(ctx, filter, 0);
    return ReplyWithCString(ctx, "OK");
}

static int report(void *ctx, String **argv, int argc) {
    ReplyWithCString(ctx, seen);
    seen[0] = 0;
    return 0;
}

static String *last_word;
static long long run_length, longest_run;

/* Looks at the options of SET and XADD. It keeps the last, so that no other string gets its address. */
static void count_word(void *command) {
    const char *name = text(CommandFilterArgGet(command, 0));
    int place = strcmp(name, "SET") == 0 ? 3 : strcmp(name, "XADD") == 0 ? 2 : 0;
    if (!place || CommandFilterArgsCount(command) <= place) return;
    String *word = CommandFilterArgGet(command, place);
    /* That is how vstate asks whether the user may run XADD. */
    if (strcmp(text(word), "*") == 0) return;
    if (word != last_word) {
        RetainString(NULL, last_word = word);
        run_length = 0;
    }
    if (++run_length > longest_run) longest_run = run_length;
}

static int count(void *ctx, String **argv, int argc) {
    static void *counting;
    if (!counting) counting = RegisterCommandFilter(ctx, count_word, 0);
    ReplyWithLongLong(ctx, longest_run);
    longest_run = 0;
    return 0;
}

/* A context begins with the function that finds all others. */
int RedisModule_OnLoad(void **ctx, void *argv, int argc) {
    int (*get_api)(const char *, void *) = *ctx;
#define FIND(name) get_api("RedisModule_" #name, &name)
    FIND(SetModuleAttribs), FIND(CreateCommand), FIND(GetKeyspaceNotificationFlagsAll);
    FIND(SubscribeToKeyspaceEvents), FIND(RegisterCommandFilter), FIND(CommandFilterArgsCount);
    FIND(CommandFilterArgGet), FIND(CommandFilterArgInsert), FIND(CreateStringFromString);
    FIND(StringPtrLen), FIND(Call), FIND(FreeCallReply), FIND(ReplyWithCString);
    FIND(ReplyWithLongLong), FIND(RetainString);
    SetModuleAttribs(ctx, NAME, 1, 1);
    return CreateCommand(ctx, "neighbour.on", on, "", 0, 0, 0) ||
           CreateCommand(ctx, "neighbour.filter", start_filter, "", 0, 0, 0) ||
           CreateCommand(ctx, "neighbour.seen", report, "", 0, 0, 0) ||
           CreateCommand(ctx, "neighbour.count", count, "", 0, 0, 0) ||
           SubscribeToKeyspaceEvents(ctx, GetKeyspaceNotificationFlagsAll(), on_event);
}
