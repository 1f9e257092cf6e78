// Preloaded into a server, moves its wall clock by SHIFT seconds.
// libfaketime would do, but it deadlocks with the jemalloc in these servers.
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  int status = syscall(SYS_clock_gettime, clock, now);
  if (status == 0 && clock == CLOCK_REALTIME) {
    now->tv_sec += SHIFT;
  }
  return status;
}

int gettimeofday(struct timeval *now, void *zone) {
  int status = syscall(SYS_gettimeofday, now, zone);
  now->tv_sec += SHIFT;
  return status;
}

time_t time(time_t *out) {
  struct timeval now;
  gettimeofday(&now, NULL);
  if (out) {
    *out = now.tv_sec;
  }
  return now.tv_sec;
}
