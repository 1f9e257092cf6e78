package vstate;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import redis.clients.jedis.UnifiedJedis;

/**
 * JSON state on vstate, with the operations and the keys of Seqera's lib-data-store-state-redis,
 * and those of {@link Operations}.
 *
 * <p>After a lost reply a cluster client resends, which is safe, and a pool throws, which leaves
 * you in doubt. To settle that, give the call an operation id, from which the store names its
 * receipt, and call again. That id is also what {@link Operations} takes as {@code once}.
 *
 * @param redis is a RedisClient or a RedisClusterClient, or in Jedis 5 a JedisPooled or a
 *     JedisCluster
 * @param prefix starts every key; in a cluster, give it a {hash tag} to use request ids, counters
 *     or operation ids
 * @param ttl is set by every write of a whole value; null for none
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
    String feed,
    Settings settings)
    implements Operations<V, V> {

  /** A null prefix would become the text "null". */
  public StateStore {
    Arguments.checkText(prefix);
  }

  /** A store without a feed, and with the default settings. */
  public StateStore(
      UnifiedJedis redis,
      String prefix,
      Duration ttl,
      Function<V, String> encoder,
      Function<String, V> decoder,
      Retry retry) {
    this(redis, prefix, ttl, encoder, decoder, retry, null, Settings.DEFAULT);
  }

  /** A field of a hash, and JSON Pointers to where its count goes in the value. */
  public record Counter(String hash, String field, List<String> into) {}

  /** The value that the key now holds, and the counter, which is 0 if it was never raised. */
  public record Counted<V>(boolean created, V value, long count) {}

  /** A witness or a condition didn't hold, and nothing has changed. */
  public static final class RefusedException extends RuntimeException {
    private static final long serialVersionUID = 2;
    public final String status;
    public final Refusal refusal;

    RefusedException(Refusal refusal) {
      super(refusal.message());
      this.status = refusal.status();
      this.refusal = refusal;
    }
  }

  /** The same store with another TTL, for one write or for many. */
  public StateStore<V> withTtl(Duration other) {
    return new StateStore<>(redis, prefix, other, encoder, decoder, retry, feed, settings);
  }

  /** The same store, which logs its writes to this stream. */
  public StateStore<V> withFeed(String stream) {
    return new StateStore<>(redis, prefix, ttl, encoder, decoder, retry, stream, settings);
  }

  /** The same store, with other settings. */
  public StateStore<V> withSettings(Settings other) {
    return new StateStore<>(redis, prefix, ttl, encoder, decoder, retry, feed, other);
  }

  /** The calls that block, on another client than the store's. */
  public Watcher<V> watcher(UnifiedJedis waiters) {
    return new Watcher<>(this, waiters);
  }

  /** The value that was last written with this request id. */
  public Optional<V> findByRequestId(String requestId) {
    String key = redis.get(new Layout<>(this).indexKeyOf(requestId));
    return Optional.ofNullable(key).flatMap(this::get);
  }

  /** Writes whatever the key holds, and returns the value with its new version. */
  public V put(String key, V value) {
    return put(key, null, value);
  }

  /** The same, unless an earlier call with this operation id has. */
  public V put(String key, String operationId, V value) {
    return engine().apply(operationId, txn -> txn.put(key, value, null));
  }

  /** Empty if the key exists. */
  public Optional<V> putIfAbsent(String key, V value) {
    return putIfAbsent(key, null, value);
  }

  /** Empty if the key exists, unless an earlier call with this operation id created it. */
  public Optional<V> putIfAbsent(String key, String operationId, V value) {
    return engine().attempt(operationId, txn -> txn.create(key, value, null));
  }

  /** Empty unless the key is still at {@code value.version()}. */
  public Optional<V> replaceIf(String key, V value) {
    return replaceIf(key, null, value);
  }

  /** The same, unless an earlier call with this operation id replaced it. */
  public Optional<V> replaceIf(String key, String operationId, V value) {
    String version = Long.toString(value.version());
    return engine().attempt(operationId, txn -> txn.putIf(key, version, value, new Clauses()));
  }

  /** Creates the entry with the number of times that it was created in its member "count". */
  public Counted<V> putIfAbsentAndCount(String key, V value) {
    return putIfAbsentAndCount(
        key, value, new Counter(prefix + "/counter", key, List.of("/count")));
  }

  /** Creates the entry and its index and raises the counter, or does none of that. */
  public Counted<V> putIfAbsentAndCount(String key, V value, Counter counter) {
    return new Counting<>(this, engine(), key, value, counter).run();
  }

  /**
   * Gives the entry and its index the store's TTL again, and keeps the version. False unless the
   * key is still at {@code value.version()}.
   */
  public boolean renew(String key, V value) {
    return engine().renew(key, value.version(), ttl, new Layout<>(this).indexKey(value));
  }

  @Override
  public Engine<V, V> engine() {
    return engineOn(redis);
  }

  Engine<V, V> engineOn(UnifiedJedis client) {
    return new Engine<>(new Commands(client), new Layout<>(this), retry, feed, settings);
  }
}
