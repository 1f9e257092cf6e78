package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Blocking calls are sent a second at a time. That is less than any client's default timeout, and
 * lets an interrupt end them.
 */
public final class Slices {
  public static final int MILLIS = 1000;

  private Slices() {}

  /** Gives {@code send} the arguments of one VSTATE.WAIT after another, while it returns null. */
  public static Optional<Outcome> await(
      String key,
      String witness,
      Duration timeout,
      Clauses conditions,
      Function<List<String>, List<?>> send)
      throws InterruptedException {
    return repeat(List.of(key, witness), timeout, conditions, send)
        .map(reply -> Outcome.of(reply, false));
  }

  /** The first reply that isn't nil. {@code first} is the arguments before the timeout. */
  static Optional<List<?>> repeat(
      List<String> first,
      Duration timeout,
      Clauses conditions,
      Function<List<String>, List<?>> send)
      throws InterruptedException {
    long start = System.nanoTime();
    Duration left = timeout;
    do {
      checkInterrupt();
      // To the server, 0 would mean for ever.
      long ms = Math.max(1, Math.min(left.toMillis(), MILLIS));
      List<String> args = new ArrayList<>(first);
      args.addAll(List.of(Long.toString(ms), "GET"));
      args.addAll(conditions.words());
      List<?> reply = send.apply(args);
      if (!Outcome.isNil(reply)) {
        return Optional.of(reply);
      }
      left = timeout.minusNanos(System.nanoTime() - start);
    } while (!left.isNegative());
    return Optional.empty();
  }

  /** Throws if the thread was interrupted. */
  public static void checkInterrupt() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }
}
