package vstate;

import java.time.Instant;
import java.util.Optional;

/** What a version tells. */
public final class Versions {
  private static final Instant EPOCH = Instant.parse("2020-01-01T00:00:00Z");

  private Versions() {}

  /** When the version was stamped, to the millisecond. Empty for an entry without a frame. */
  public static Optional<Instant> time(long version) {
    return version > 0 ? Optional.of(EPOCH.plusMillis(version >> 22)) : Optional.empty();
  }
}
