/* A baseline for the benchmark: the fewest calls of the module API with which a framed entry can be
 * replaced. It compares no version and checks no input, so it is of no other use.
 *
 *   FLOOR.CALL   key witness payload PX ms   stores through the server's SET
 *   FLOOR.DIRECT key witness payload PX ms   changes the string where it lies, and propagates by hand
 */
#include <stddef.h>
#include <string.h>

typedef struct String String;
typedef int Command(void *ctx, String **argv, int argc);

static void (*SetModuleAttribs)(void *, const char *, int, int);
static int (*CreateCommand)(void *, const char *, Command *, const char *, int, int, int);
static String *(*CreateString)(void *, const char *, size_t);
static void (*FreeString)(void *, String *);
static const char *(*StringPtrLen)(String *, size_t *);
static int (*StringToLongLong)(String *, long long *);
static long long (*Milliseconds)(void);
static void *(*OpenKey)(void *, String *, int);
static void (*CloseKey)(void *);
static char *(*StringDMA)(void *, size_t *, int);
static int (*StringTruncate)(void *, size_t);
static int (*SetAbsExpire)(void *, long long);
static int (*Replicate)(void *, const char *, const char *, ...);
static int (*NotifyKeyspaceEvent)(void *, int, const char *, String *);
static void *(*Call)(void *, const char *, const char *, ...);
static void (*FreeCallReply)(void *);
static int (*ReplyWithArray)(void *, long);
static int (*ReplyWithSimpleString)(void *, const char *);
static int (*ReplyWithStringBuffer)(void *, const char *, size_t);

enum { READ = 1, WRITE = 2, GENERIC_EVENT = 4, STRING_EVENT = 8, LONGEST = 8192 };

/* Its digits count up in place. */
static char frame[] = "{\"@v\":900000000000000000,";
enum { FRAME_LEN = sizeof frame - 1, DIGITS_AT = 6, DIGITS = 18 };
static String *pxat;

/* What a command is to store. */
typedef struct {
    const char *members;
    size_t len;
    long long deadline;
} Entry;

static Entry next_entry(String **argv) {
    for (char *digit = frame + DIGITS_AT + DIGITS - 1; ++*digit > '9'; digit--) *digit = '0';
    Entry entry = {0};
    entry.members = StringPtrLen(argv[3], &entry.len) + 1;
    entry.len += FRAME_LEN - 1;
    StringToLongLong(argv[5], &entry.deadline);
    entry.deadline += Milliseconds();
    return entry;
}

static void fill(char *string, Entry entry) {
    memcpy(string, frame, FRAME_LEN);
    memcpy(string + FRAME_LEN, entry.members, entry.len - FRAME_LEN);
}

static int reply(void *ctx, const char *status) {
    ReplyWithArray(ctx, 2);
    ReplyWithSimpleString(ctx, status);
    return ReplyWithStringBuffer(ctx, frame + DIGITS_AT, DIGITS);
}

static int is_framed(void *key, int mode, size_t *len) {
    const char *stored = key ? StringDMA(key, len, mode) : NULL;
    return stored && *len >= FRAME_LEN && memcmp(stored, frame, DIGITS_AT) == 0;
}

static int through_set(void *ctx, String **argv, int argc) {
    Entry entry = next_entry(argv);
    size_t stored_len;
    void *key = OpenKey(ctx, argv[1], READ);
    int fits = is_framed(key, READ, &stored_len) && entry.len <= LONGEST;
    CloseKey(key);
    if (!fits) return reply(ctx, "UNFIT");
    char string[LONGEST];
    fill(string, entry);
    String *stored = CreateString(NULL, string, entry.len);
    FreeCallReply(Call(ctx, "SET", "!sssl", argv[1], stored, pxat, entry.deadline));
    FreeString(NULL, stored);
    return reply(ctx, "OK");
}

static int where_it_lies(void *ctx, String **argv, int argc) {
    Entry entry = next_entry(argv);
    size_t stored_len;
    void *key = OpenKey(ctx, argv[1], READ | WRITE);
    if (!is_framed(key, READ | WRITE, &stored_len)) {
        CloseKey(key);
        return reply(ctx, "UNFIT");
    }
    if (stored_len != entry.len) StringTruncate(key, entry.len);
    char *string = StringDMA(key, &stored_len, READ | WRITE);
    fill(string, entry);
    SetAbsExpire(key, entry.deadline);
    Replicate(ctx, "SET", "sbsl", argv[1], string, entry.len, pxat, entry.deadline);
    CloseKey(key);
    NotifyKeyspaceEvent(ctx, STRING_EVENT, "set", argv[1]);
    NotifyKeyspaceEvent(ctx, GENERIC_EVENT, "expire", argv[1]);
    return reply(ctx, "OK");
}

/* A context begins with the function that finds all others. */
int RedisModule_OnLoad(void **ctx, void *argv, int argc) {
    int (*get_api)(const char *, void *) = *ctx;
#define FIND(name) get_api("RedisModule_" #name, &name)
    FIND(SetModuleAttribs), FIND(CreateCommand), FIND(CreateString), FIND(FreeString), FIND(StringPtrLen);
    FIND(StringToLongLong), FIND(Milliseconds), FIND(OpenKey), FIND(CloseKey), FIND(StringDMA);
    FIND(StringTruncate), FIND(SetAbsExpire), FIND(Replicate), FIND(NotifyKeyspaceEvent), FIND(Call);
    FIND(FreeCallReply), FIND(ReplyWithArray), FIND(ReplyWithSimpleString), FIND(ReplyWithStringBuffer);
    SetModuleAttribs(ctx, NAME, 1, 1);
    pxat = CreateString(NULL, "PXAT", 4);
    return CreateCommand(ctx, "floor.call", through_set, "write", 1, 1, 1) ||
           CreateCommand(ctx, "floor.direct", where_it_lies, "write", 1, 1, 1);
}
