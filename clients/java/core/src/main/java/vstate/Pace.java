package vstate;

/** How many records or entries to ask for at a time, so that a reply stays near 4 MB. */
final class Pace {
  private static final long MOST = 1000;
  private static final long BYTES = 4 << 20;

  private long count = 8;

  int count() {
    return (int) count;
  }

  /** Takes the size of a reply. Only a full one is a reason to ask for more. */
  void saw(int items, long bytes) {
    if (items > 0) {
      long wanted = items < count ? count : Math.min(count * 4, MOST);
      count = Math.max(1, Math.min(wanted, BYTES * items / Math.max(1, bytes)));
    }
  }
}
