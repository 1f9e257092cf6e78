/* A module that loads MODULE with an allocator whose blocks are aligned to 8 bytes and never to 16,
 * as a server's are when it is built on libc's malloc without malloc_usable_size. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#define OURS ((uintptr_t)0x6d6973616c69676eULL)

static int (*server_get_api)(const char *, void *);
static void *(*server_alloc)(size_t);
static void (*server_free)(void *);

static void *misaligned_alloc(size_t size) {
    uintptr_t block = (uintptr_t)server_alloc(size + 40);
    uintptr_t *place = (uintptr_t *)(((block + 15) & ~(uintptr_t)15) + 24);
    place[-1] = OURS;
    place[-2] = block;
    return place;
}

/* A module also frees blocks that the server has made for it. */
static void misaligned_free(void *pointer) {
    uintptr_t *place = pointer;
    if ((uintptr_t)place % 16 == 8 && place[-1] == OURS) {
        place[-1] = 0;
        pointer = (void *)place[-2];
    }
    server_free(pointer);
}

static int get_api(const char *name, void *target) {
    int status = server_get_api(name, target);
    if (strcmp(name, "RedisModule_Alloc") == 0) *(void **)target = misaligned_alloc;
    if (strcmp(name, "RedisModule_Free") == 0) *(void **)target = misaligned_free;
    return status;
}

/* A context begins with the function that finds all others. */
int RedisModule_OnLoad(void **context, void *argv, int argc) {
    int (*load)(void *, void *, int) = dlsym(dlopen(MODULE, RTLD_NOW), "RedisModule_OnLoad");
    server_get_api = *context;
    server_get_api("RedisModule_Alloc", &server_alloc);
    server_get_api("RedisModule_Free", &server_free);
    *context = get_api;
    return load(context, argv, argc);
}
