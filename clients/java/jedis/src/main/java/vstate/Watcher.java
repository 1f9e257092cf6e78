package vstate;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import redis.clients.jedis.UnifiedJedis;

/** A store's blocking calls, on a client of their own. An interrupt ends them within a second. */
public record Watcher<V extends Versioned<V>>(StateStore<V> store, UnifiedJedis waiters) {
  /** As {@link #awaitChange}, but it gives the value, and throws if there is no key. */
  public Optional<V> await(String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return awaitChange(key, witness, timeout, conditions).map(store.engine()::present);
  }

  /**
   * Blocks while the witness and all the conditions hold. Empty on timeout.
   *
   * @param witness is a version, ABSENT, PRESENT or ANY
   */
  public Optional<Change<V>> awaitChange(
      String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return awaitAny(Map.of(key, witness), timeout, conditions).stream().findFirst();
  }

  /** Blocks while every key's witness and the conditions hold. Empty on timeout. */
  public List<Change<V>> awaitAny(
      Map<String, String> witnesses, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return store.engineOn(waiters).awaitAny(witnesses, timeout, conditions);
  }

  /**
   * Hands over the id and the fields of each record after the one with this id, and then of each
   * new one. "0" starts at the oldest, and "$" at the end.
   *
   * @throws GapException if records are gone
   */
  public void follow(String feed, String after, BiConsumer<String, Map<String, String>> handler)
      throws InterruptedException {
    store.engineOn(waiters).follow(feed, after, handler);
  }
}
