package vstate;

import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import vstate.Command.Part;

/**
 * One receipt's key, which guards one call after another. Each call has a higher number, and a
 * deadline on the server's clock after which no copy of it applies.
 */
final class Session {
  /** How long a reading of the server's clock is trusted. */
  static final Duration READING_LIFE = Duration.ofHours(1);

  // How far this machine's two clocks may disagree about the reading's age. They do after a
  // suspend.
  private static final long SLACK_MILLIS = 3000;

  final int slot;
  final Duration life;
  boolean reused;
  private final String key;
  private long number;
  private long serverMillis;
  private long heardNanos;
  private long heardMillis;

  Session(String beside, Duration life) {
    key = Keys.beside(beside, UUID.randomUUID().toString());
    slot = Keys.slot(beside);
    this.life = life;
  }

  /** The step for the next call. Its deadline is 0 if the time is unknown. */
  Part next() {
    long ms = life.toMillis();
    long deadline = knowsTime() ? serverMillis + ageMillis() + ms * 2 / 3 : 0;
    return new Part(key, "ONCE", "" + ms, "CALL", "" + ++number, "" + deadline);
  }

  boolean knowsTime() {
    long age = ageMillis();
    return serverMillis != 0
        && age < READING_LIFE.toMillis()
        && Math.abs(System.currentTimeMillis() - heardMillis - age) < SLACK_MILLIS;
  }

  void forgetTime() {
    serverMillis = 0;
  }

  /** Takes a transaction's outcomes as soon as they have come, and gives them back. */
  List<?> hear(List<?> outcomes) {
    Outcome own = Outcome.of(outcomes.get(outcomes.size() - 1));
    if (!own.ok() && !own.status().equals("STALE")) {
      throw new IllegalStateException(
          "the store's own receipt '%s' holds something else".formatted(key));
    }
    serverMillis = own.version();
    heardNanos = System.nanoTime();
    heardMillis = System.currentTimeMillis();
    return outcomes;
  }

  private long ageMillis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - heardNanos);
  }
}
