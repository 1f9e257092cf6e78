// Opens the module that its last argument names, as a server does, and prints its own C library.
#include <dlfcn.h>
#include <stdio.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

int main(int argc, char **argv) {
    void *module = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    if (!module || !dlsym(module, "RedisModule_OnLoad")) {
        printf("%s\n", dlerror());
        return 1;
    }
#ifdef __GLIBC__
    printf("loaded by glibc %s\n", gnu_get_libc_version());
#else
    printf("loaded by musl\n");
#endif
    return 0;
}
