package vstate;

/** Records that the follower hasn't seen may be gone from the feed. */
public final class GapException extends RuntimeException {
  private static final long serialVersionUID = 1;

  GapException(String feed, String after) {
    super("the feed '%s' has a gap after %s: take a new snapshot".formatted(feed, after));
  }
}
