package vstate;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * A store's calls that block. Each has a connection that no other call needs, and an interrupt ends
 * it within a second.
 *
 * @param <V> is a value
 * @param <E> is a value with its version
 */
public interface Waits<V, E> {
  /** Is for these methods, and not for applications. */
  Engine<V, E> engine();

  /** As {@link #awaitChange}, but it gives the entry, and throws if there is none. */
  default Optional<E> await(String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    Schema<V, E> schema = engine().schema();
    return awaitChange(key, witness, timeout, conditions)
        .map(
            change ->
                change
                    .entry()
                    .orElseThrow(() -> schema.refused(new Refusal(key, change.status(), null))));
  }

  /**
   * Blocks while the witness and all the conditions hold. Empty on timeout.
   *
   * @param witness is a version, ABSENT, PRESENT or ANY
   */
  default Optional<Change<E>> awaitChange(
      String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return awaitAny(Map.of(key, witness), timeout, conditions).stream().findFirst();
  }

  /** Blocks while every key's witness and the conditions hold. Empty on timeout. */
  default List<Change<E>> awaitAny(
      Map<String, String> witnesses, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return new Waiter<>(engine()).awaitAny(witnesses, timeout, conditions);
  }

  /**
   * Hands over the id and the fields of each record after the one with this id, and then of each
   * new one. "0" starts at the oldest, and "$" at the end.
   *
   * @throws GapException if records are gone
   */
  default void follow(String feed, String after, BiConsumer<String, Map<String, String>> handler)
      throws InterruptedException {
    Engine<V, E> engine = engine();
    Follower.Extent start = new Follower(engine.wire(), engine.retry(), feed).start(after);
    engine.wire().apart(own -> new Follower(own, engine.retry(), feed).follow(start, handler));
  }

  /**
   * A copy of the entries under a prefix that the server records, once it has caught up. It keeps
   * itself current on a thread and a connection of its own, until it is closed.
   *
   * @throws IllegalStateException if no rule in vstate.feeds covers the prefix
   */
  default Mirror<E> mirror(String prefix) throws InterruptedException {
    return mirror(prefix, null);
  }

  /**
   * The same, with a listener. That is called on the mirror's thread, once the map has the changes:
   * for each listing, for each transaction, and with no changes when the mirror falls behind. The
   * first call is before this returns. If it throws, the mirror fails.
   */
  default Mirror<E> mirror(String prefix, BiConsumer<List<Mirror.Event<E>>, Mirror<E>> listener)
      throws InterruptedException {
    return Mirror.start(engine(), prefix, listener);
  }
}
