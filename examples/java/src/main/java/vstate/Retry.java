package vstate;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** The bounds of an update, and the pauses between its attempts. */
public record Retry(int attempts, Duration window, Duration firstPause, Duration longestPause) {
  public static final Retry DEFAULT =
      new Retry(30, Duration.ofSeconds(10), Duration.ofMillis(5), Duration.ofMillis(250));

  /** Other writers kept winning. */
  public static final class GaveUpException extends RuntimeException {
    private static final long serialVersionUID = 1;

    GaveUpException(String key, int attempts, Duration spent, String bound) {
      super(
          "gave up on '%s' after %d attempts in %d ms: the %s ran out"
              .formatted(key, attempts, spent.toMillis(), bound));
    }
  }

  /** Tells whether it paused. The first replay is made at once, however late it is. */
  boolean backOff(String key, int made, Duration spent) throws InterruptedException {
    if (made >= attempts) {
      throw new GaveUpException(key, made, spent, "attempt cap");
    }
    if (made == 1) {
      return false;
    }
    long left = window.minus(spent).toNanos();
    if (left <= 0) {
      throw new GaveUpException(key, made, spent, "time window");
    }
    TimeUnit.NANOSECONDS.sleep(Math.min(pauseNanos(made - 2), left));
    return true;
  }

  long pauseNanos(int earlier) {
    double doubled = Math.scalb((double) firstPause.toNanos(), earlier);
    double full = Math.min(doubled, longestPause.toNanos());
    return (long) (full * ThreadLocalRandom.current().nextDouble(0.5, 1));
  }
}
