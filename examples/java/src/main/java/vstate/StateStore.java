package vstate;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.params.SetParams;
import vstate.Commands.Outcome;
import vstate.Commands.Txn;

/**
 * JSON state on vstate, with the operations and the keys of Seqera's lib-data-store-state-redis.
 *
 * @param prefix starts every key; in a cluster, give it a {hash tag} to use request ids, counters
 *     or operation ids
 * @param ttl is set by every write; null for none
 * @param decoder is given the payload, without a frame
 */
public record StateStore<V extends Versioned<V>>(
    UnifiedJedis redis,
    String prefix,
    Duration ttl,
    Function<V, String> encoder,
    Function<String, V> decoder,
    Retry retry) {

  private static final Duration RECEIPT_TTL = Duration.ofMinutes(10);

  /** A field of a hash, and JSON Pointers to where its count goes in the value. */
  public record Counter(String hash, String field, List<String> into) {}

  /** The value that the key now holds, and the counter, which is 0 if it was never raised. */
  public record Counted<V>(boolean created, V value, long count) {}

  /** The entry is MISSING or MALFORMED, so a retry can't help. */
  public static final class RefusedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    RefusedException(String key, String status) {
      super("can't use '%s': it is %s".formatted(key, status));
    }
  }

  /** The same store with another TTL, for one write or for many. */
  public StateStore<V> withTtl(Duration other) {
    return new StateStore<>(redis, prefix, other, encoder, decoder, retry);
  }

  /** The value with its version, which is 0 for an entry that has none. */
  public Optional<V> get(String key) {
    return Optional.ofNullable(commands().get(entryKey(key))).map(found -> readable(key, found));
  }

  /** The value that was last written with this request id. */
  public Optional<V> findByRequestId(String requestId) {
    return Optional.ofNullable(redis.get(indexKey(requestId))).flatMap(this::get);
  }

  /** Writes whatever the key holds, and returns the value with its new version. */
  public V put(String key, V value) {
    return putIf(key, "ANY", value).orElseThrow();
  }

  /** Empty if the key exists. */
  public Optional<V> putIfAbsent(String key, V value) {
    return putIf(key, "ABSENT", value);
  }

  /** Empty unless the key is still at {@code value.version()}. */
  public Optional<V> replaceIf(String key, V value) {
    return putIf(key, Long.toString(value.version()), value);
  }

  /** Creates the entry with the number of times that it was created in its member "count". */
  public Counted<V> putIfAbsentAndCount(String key, V value) {
    return putIfAbsentAndCount(
        key, value, new Counter(prefix + "/counter", key, List.of("/count")));
  }

  /** Creates the entry and raises the counter, or does neither. */
  public Counted<V> putIfAbsentAndCount(String key, V value, Counter counter) {
    Txn txn = write(key, "ABSENT", value, "GET").step(counter.hash(), "COUNT", counter.field());
    counter.into().forEach(pointer -> txn.with("INTO", pointer));
    List<Outcome> outcomes = txn.send();
    Outcome entry = outcomes.get(0);
    V stored = entry.payload() == null ? value.withVersion(entry.version()) : readable(key, entry);
    // A request id that contains the count is known only now.
    if (entry.ok() && stored.requestId() != null && !stored.requestId().equals(value.requestId())) {
      SetParams expiry = ttl == null ? new SetParams() : new SetParams().px(ttl.toMillis());
      redis.set(indexKey(stored.requestId()), key, expiry);
    }
    Long count = outcomes.get(outcomes.size() - 1).version();
    return new Counted<>(entry.ok(), stored, count == null ? 0 : count);
  }

  /** Deletes the entry. Its index finds nothing from then on, and expires by itself. */
  public void remove(String key) {
    commands().delete(entryKey(key));
  }

  /** As {@link #update(String, String, UnaryOperator)}, with no guard against a resend. */
  public V update(String key, UnaryOperator<V> change) throws InterruptedException {
    return update(key, null, change);
  }

  /**
   * Stores {@code change(current value)}, calling it again whenever another writer was first.
   *
   * <p>After a lost reply a cluster client resends, which can apply a change twice, and a pool
   * throws, which leaves you in doubt. An operation id settles both: for ten minutes, another call
   * with that id changes nothing, and returns the current value.
   *
   * @throws InterruptedException before the next attempt, also during a pause
   */
  public V update(String key, String operationId, UnaryOperator<V> change)
      throws InterruptedException {
    long start = System.nanoTime();
    V current = read(key);
    for (int attempts = 1; !Thread.interrupted(); attempts++) {
      V changed = change.apply(current);
      Txn txn = write(key, Long.toString(current.version()), changed, "GET");
      if (operationId != null) {
        txn.step(
            prefix + "/once:" + key + ":" + operationId,
            "ONCE",
            Long.toString(RECEIPT_TTL.toMillis()));
      }
      List<Outcome> outcomes = txn.send();
      if (outcomes.get(outcomes.size() - 1).status().equals("EXISTS")) {
        return read(key);
      }
      if (outcomes.get(0).ok()) {
        return changed.withVersion(outcomes.get(0).version());
      }
      current = decode(key, outcomes.get(0));
      if (retry.backOff(key, attempts, Duration.ofNanos(System.nanoTime() - start))) {
        // The entry may have moved during the pause. If not, no payload is sent.
        Outcome latest = commands().check(entryKey(key), current.version());
        current = latest.ok() ? current : decode(key, latest);
      }
    }
    throw new InterruptedException("the update of '%s' was cancelled".formatted(key));
  }

  private Optional<V> putIf(String key, String witness, V value) {
    Outcome outcome = write(key, witness, value).send().get(0);
    return outcome.ok() ? Optional.of(value.withVersion(outcome.version())) : Optional.empty();
  }

  /** The entry and its index are written together, and expire together. */
  private Txn write(String key, String witness, V value, String... options) {
    Txn txn = commands().txn().step(entryKey(key), "CAS", witness, encoder.apply(value));
    txn.with(options);
    if (ttl != null) {
      txn.with("PX", Long.toString(ttl.toMillis()));
    }
    return value.requestId() == null ? txn : txn.step(indexKey(value.requestId()), "INDEX", key);
  }

  /**
   * The witness -1 matches nothing, so this reads. Unlike GET it tells a malformed entry, and gives
   * a legacy entry's digest, which moves when an old client writes.
   */
  private V read(String key) {
    return decode(key, commands().check(entryKey(key), -1));
  }

  /** A read reports a malformed entry as version 0, with its broken frame. */
  private V readable(String key, Outcome found) {
    boolean malformed =
        found.version() == 0 && commands().check(entryKey(key), 0).status().equals("MALFORMED");
    return decode(key, malformed ? new Outcome("MALFORMED", null, null) : found);
  }

  private V decode(String key, Outcome outcome) {
    if (outcome.status().equals("MISSING") || outcome.status().equals("MALFORMED")) {
      throw new RefusedException(key, outcome.status());
    }
    return decoder.apply(outcome.payload()).withVersion(outcome.version());
  }

  private String entryKey(String key) {
    return prefix + ":" + key;
  }

  private String indexKey(String requestId) {
    return prefix + "/request-id:" + requestId;
  }

  private Commands commands() {
    return new Commands(redis);
  }
}
