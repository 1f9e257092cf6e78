package vstate;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The bounds of an operation, and the pauses between its attempts. */
public record Retry(int attempts, Duration window, Duration firstPause, Duration longestPause) {
  public static final Retry DEFAULT =
      new Retry(30, Duration.ofSeconds(10), Duration.ofMillis(5), Duration.ofMillis(250));

  /** Other writers kept winning, or the key's slot kept moving. */
  public static final class GaveUpException extends RuntimeException {
    private static final long serialVersionUID = 1;

    GaveUpException(String key, int attempts, Duration spent, String bound) {
      super(
          "gave up on '%s' after %d attempts in %d ms: the %s ran out"
              .formatted(key, attempts, spent.toMillis(), bound));
    }

    GaveUpException(GaveUpException spent, RuntimeException cause) {
      super(spent.getMessage() + ": " + cause.getMessage(), cause);
    }
  }

  /** What one operation has used of its bounds. */
  final class Attempts {
    private final long start = System.nanoTime();
    final String key;
    private int made;

    private Attempts(String key) {
      this.key = key;
    }

    /** Tells whether it paused. The first replay is made at once, however late it is. */
    boolean backOff() throws InterruptedException {
      Duration spent = Duration.ofNanos(System.nanoTime() - start);
      if (++made >= attempts) {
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

    /**
     * Sends a command, and again while its slot moves.
     *
     * @throws CancellationException if the thread is interrupted in a pause, which it then stays
     */
    <R> R send(Supplier<R> command) {
      while (true) {
        try {
          return command.get();
        } catch (RuntimeException error) {
          if (!Command.hasCode(error, "TRYAGAIN", "ASK", "MOVED")) {
            throw error;
          }
        }
        backOffOrCancel();
      }
    }

    void backOffOrCancel() {
      try {
        backOff();
      } catch (InterruptedException interrupt) {
        Thread.currentThread().interrupt();
        throw new CancellationException("the operation on '%s' was cancelled".formatted(key));
      }
    }
  }

  /** Starts an operation on this key. */
  Attempts begin(String key) {
    return new Attempts(key);
  }

  long pauseNanos(int earlier) {
    double doubled = Math.scalb((double) firstPause.toNanos(), earlier);
    double full = Math.min(doubled, longestPause.toNanos());
    return (long) (full * ThreadLocalRandom.current().nextDouble(0.5, 1));
  }
}
