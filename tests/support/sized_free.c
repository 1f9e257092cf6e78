/* Valkey frees through this function of jemalloc's, which valgrind doesn't replace. */
#include <stdlib.h>

void SIZED_FREE(void *block, size_t size, int flags) { free(block); }
