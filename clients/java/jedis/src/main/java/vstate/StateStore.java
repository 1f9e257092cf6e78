package vstate;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.params.SetParams;
import vstate.Clauses.Picked;

/**
 * JSON state on vstate, with the operations and the keys of Seqera's lib-data-store-state-redis.
 *
 * <p>After a lost reply a cluster client resends, which can apply a write twice, and a pool throws,
 * which leaves you in doubt. An operation id settles both: for ten minutes, another call with that
 * id changes nothing, and succeeds.
 *
 * @param redis is a RedisClient or a RedisClusterClient, or in Jedis 5 a JedisPooled or a
 *     JedisCluster
 * @param prefix starts every key; in a cluster, give it a {hash tag} to use request ids, counters
 *     or operation ids
 * @param ttl is set by every write but an edit; null for none
 * @param decoder is given the payload, without a frame
 * @param feed is a stream that logs this store's writes; null for none
 */
public record StateStore<V extends Versioned<V>>(
    UnifiedJedis redis,
    String prefix,
    Duration ttl,
    Function<V, String> encoder,
    Function<String, V> decoder,
    Retry retry,
    String feed) {

  /** A store without a feed. */
  public StateStore(
      UnifiedJedis redis,
      String prefix,
      Duration ttl,
      Function<V, String> encoder,
      Function<String, V> decoder,
      Retry retry) {
    this(redis, prefix, ttl, encoder, decoder, retry, null);
  }

  /** A field of a hash, and JSON Pointers to where its count goes in the value. */
  public record Counter(String hash, String field, List<String> into) {}

  /** The value that the key now holds, and the counter, which is 0 if it was never raised. */
  public record Counted<V>(boolean created, V value, long count) {}

  /** The status is MISSING, MALFORMED or UNMET, so a retry can't help. */
  public static final class RefusedException extends RuntimeException {
    private static final long serialVersionUID = 1;
    public final String status;

    RefusedException(String key, String status) {
      super("can't use '%s': it is %s".formatted(key, status));
      this.status = status;
    }
  }

  /** The same store with another TTL, for one write or for many. */
  public StateStore<V> withTtl(Duration other) {
    return new StateStore<>(redis, prefix, other, encoder, decoder, retry, feed);
  }

  /** The same store, which logs its writes to this stream. */
  public StateStore<V> withFeed(String stream) {
    return new StateStore<>(redis, prefix, ttl, encoder, decoder, retry, stream);
  }

  /**
   * The calls that block. They take a second client, so that they can't use up this store's pool.
   * Give it a connection for each thread that may wait at once.
   */
  public Watcher<V> watcher(UnifiedJedis waiters) {
    return new Watcher<>(this, waiters);
  }

  /** The value with its version, which is 0 for an entry that has none. */
  public Optional<V> get(String key) {
    return Optional.ofNullable(begin(key).get(entryKey(key), List.of()))
        .map(found -> readable(key, found));
  }

  /** Some members of the value, by JSON Pointer. */
  public Optional<Picked> pick(String key, String pointer, String... more) {
    Clauses picks = new Clauses().pick(pointer).pick(more);
    return Optional.ofNullable(begin(key).get(entryKey(key), picks.words())).map(picks::picked);
  }

  /** The value that was last written with this request id. */
  public Optional<V> findByRequestId(String requestId) {
    return Optional.ofNullable(redis.get(indexKey(requestId))).flatMap(this::get);
  }

  /** Writes whatever the key holds, and returns the value with its new version. */
  public V put(String key, V value) {
    return putIf(key, null, "ANY", value).orElseThrow();
  }

  /** Empty if the key exists. */
  public Optional<V> putIfAbsent(String key, V value) {
    return putIfAbsent(key, null, value);
  }

  /** Empty if the key exists, unless an earlier call with this operation id created it. */
  public Optional<V> putIfAbsent(String key, String operationId, V value) {
    return putIf(key, operationId, "ABSENT", value);
  }

  /** Empty unless the key is still at {@code value.version()}. */
  public Optional<V> replaceIf(String key, V value) {
    return putIf(key, null, Long.toString(value.version()), value);
  }

  /** Creates the entry with the number of times that it was created in its member "count". */
  public Counted<V> putIfAbsentAndCount(String key, V value) {
    return putIfAbsentAndCount(
        key, value, new Counter(prefix + "/counter", key, List.of("/count")));
  }

  /** Creates the entry and raises the counter, or does neither. */
  public Counted<V> putIfAbsentAndCount(String key, V value, Counter counter) {
    Txn txn =
        write(key, "ABSENT", value, "GET").log(feed).step(counter.hash(), "COUNT", counter.field());
    counter.into().forEach(pointer -> txn.with("INTO", pointer));
    List<Outcome> outcomes;
    try {
      outcomes = begin(key).send(txn);
    } catch (JedisDataException error) {
      // The server looks for the pointers before it looks at the key.
      Optional<V> existing = error.getMessage().startsWith("BADJSON") ? get(key) : Optional.empty();
      V found = existing.orElseThrow(() -> error);
      String count = redis.hget(counter.hash(), counter.field());
      return new Counted<>(false, found, count == null ? 0 : Long.parseLong(count));
    }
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
    if (feed == null) {
      begin(key).call(entryKey(key), "DEL", List.of(entryKey(key), "ANY"));
    } else {
      send(begin(key), key, null, new Txn().step(entryKey(key), "DEL", "ANY"));
    }
  }

  /** As {@link #update(String, String, UnaryOperator)}, with no guard against a resend. */
  public V update(String key, UnaryOperator<V> change) throws InterruptedException {
    return update(key, null, change);
  }

  /**
   * Stores {@code change(current value)}, calling it again whenever another writer was first.
   *
   * @throws InterruptedException before the next attempt, also during a pause
   */
  public V update(String key, String operationId, UnaryOperator<V> change)
      throws InterruptedException {
    Commands op = begin(key);
    V current = read(op, key);
    while (!Thread.interrupted()) {
      // The change must not see this operation's own result, so each read is followed by a look at
      // the receipt.
      if (operationId != null && op.exists(receiptKey(key, operationId))) {
        return read(op, key);
      }
      V changed = change.apply(current);
      Txn txn = write(key, Long.toString(current.version()), changed, "GET");
      Outcome outcome = send(op, key, operationId, txn);
      if (outcome.appliedBefore()) {
        return read(op, key);
      }
      if (outcome.ok()) {
        return changed.withVersion(outcome.version());
      }
      current = decode(key, outcome);
      if (op.attempts().backOff()) {
        // The entry may have moved during the pause. If not, no payload is sent.
        Outcome latest = op.check(entryKey(key), Long.toString(current.version()));
        current = latest.ok() ? current : decode(key, latest);
      }
    }
    throw new InterruptedException("the update of '%s' was cancelled".formatted(key));
  }

  /**
   * Changes members, and gives what it picks. It leaves the TTL and the index as they are.
   *
   * @param operationId may be null
   * @throws RefusedException with UNMET if a condition doesn't hold
   */
  public Picked edit(String key, String operationId, Clauses edit) {
    Txn txn = new Txn().step(entryKey(key), "EDIT", "PRESENT").with(edit.words());
    Outcome outcome = send(begin(key), key, operationId, txn);
    if (!outcome.edited()) {
      throw new RefusedException(key, outcome.status());
    }
    return edit.picked(outcome);
  }

  /**
   * Gives the entry and its index the store's TTL again, and keeps the version. False unless the
   * key is still at {@code value.version()}.
   */
  public boolean renew(String key, V value) {
    Txn txn = new Txn().step(entryKey(key), "RENEW", Long.toString(value.version()));
    txn = ttl == null ? txn.with("PERSIST") : txn.expire(ttl);
    return begin(key).send(indexed(txn, key, value)).get(0).ok();
  }

  private Optional<V> putIf(String key, String operationId, String witness, V value) {
    Commands op = begin(key);
    Outcome outcome = send(op, key, operationId, write(key, witness, value));
    if (outcome.appliedBefore()) {
      return Optional.of(read(op, key));
    }
    return outcome.ok() ? Optional.of(value.withVersion(outcome.version())) : Optional.empty();
  }

  private Txn write(String key, String witness, V value, String... options) {
    Txn txn = new Txn().step(entryKey(key), "CAS", witness, encoder.apply(value));
    return indexed(txn.with(options).expire(ttl), key, value);
  }

  /** The entry and its index are written together, and expire together. */
  private Txn indexed(Txn txn, String key, V value) {
    return value.requestId() == null ? txn : txn.step(indexKey(value.requestId()), "INDEX", key);
  }

  private Outcome send(Commands op, String key, String operationId, Txn txn) {
    txn.log(feed).once(operationId == null ? null : receiptKey(key, operationId));
    return op.send(txn).get(0);
  }

  private V read(Commands op, String key) {
    return decode(key, op.check(entryKey(key), Outcome.NO_VERSION));
  }

  /** A read reports a malformed entry as version 0, with its broken frame. */
  private V readable(String key, Outcome found) {
    boolean malformed =
        found.version() == 0 && begin(key).check(entryKey(key), "0").status().equals("MALFORMED");
    return decode(key, malformed ? new Outcome("MALFORMED", null, null, false) : found);
  }

  V decode(String key, Outcome outcome) {
    if (!outcome.readable()) {
      throw new RefusedException(key, outcome.status());
    }
    return decoder.apply(outcome.payload()).withVersion(outcome.version());
  }

  String entryKey(String key) {
    return prefix + ":" + key;
  }

  private String indexKey(String requestId) {
    return prefix + "/request-id:" + requestId;
  }

  private String receiptKey(String key, String operationId) {
    return prefix + "/once:" + key + ":" + operationId;
  }

  private Commands begin(String key) {
    return new Commands(redis, retry.begin(key));
  }
}
