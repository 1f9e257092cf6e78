package vstate.spring;

import io.lettuce.core.RedisCommandInterruptedException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.springframework.dao.NonTransientDataAccessException;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.RedisSerializer;
import vstate.Change;
import vstate.Clauses;
import vstate.Engine;
import vstate.GapException;
import vstate.Operations;
import vstate.Refusal;
import vstate.Retry;
import vstate.Settings;
import vstate.Wire;

/**
 * JSON state on vstate, for Spring Data Redis on Lettuce. Make it a bean: it holds one connection,
 * which all threads share, and keeps a few more for calls that block.
 *
 * <p>{@link Operations} has more of its methods. {@code once} is a receipt's key: one for each
 * operation, in the entry's cluster slot. It may be null, and so may a TTL.
 *
 * <p>An interrupt ends any call. While Lettuce awaits a reply it reports that in its own way, with
 * a {@link RedisCommandInterruptedException}.
 */
public final class Store<V> implements Operations<V, Store.Entry<V>>, AutoCloseable {
  // Lettuce resends until the command times out, and the store retries for a while after that.
  private static final Duration PAST_TIMEOUT = Duration.ofSeconds(30);

  private final Connections connections;
  private final Engine<V, Entry<V>> engine;

  /** A value with the version at which it was read or written. */
  public record Entry<V>(long version, V value) {}

  /** A witness or a condition didn't hold, and nothing has changed. */
  public static final class RefusedException extends NonTransientDataAccessException {
    private static final long serialVersionUID = 2;
    public final String status;
    public final Refusal refusal;

    RefusedException(Refusal refusal) {
      super(refusal.message());
      this.status = refusal.status();
      this.refusal = refusal;
    }
  }

  /** The serializer must make JSON objects, in UTF-8. */
  public Store(LettuceConnectionFactory factory, RedisSerializer<V> json) {
    Settings settings =
        Settings.DEFAULT.withResendTtl(PAST_TIMEOUT.plusMillis(factory.getTimeout()));
    connections = new Connections(factory);
    engine = new Engine<>(connections.shared(), new Layout<>(json), Retry.DEFAULT, null, settings);
  }

  private Store(Store<V> base, Retry retry, String feed, Settings settings) {
    connections = base.connections;
    engine = new Engine<>(connections.shared(), base.engine.schema(), retry, feed, settings);
  }

  /** A store on the same connection, with other bounds. */
  public Store<V> withRetry(Retry other) {
    return new Store<>(this, other, engine.feed(), settings());
  }

  /** A store on the same connection, which logs its writes to this stream. */
  public Store<V> withFeed(String stream) {
    return new Store<>(this, engine.retry(), stream, settings());
  }

  /** A store on the same connection, with other records in its feed or other receipts. */
  public Store<V> withSettings(Settings other) {
    return new Store<>(this, engine.retry(), engine.feed(), other);
  }

  /** At first the defaults, but its own receipts outlive the factory's command timeout. */
  public Settings settings() {
    return engine.settings();
  }

  /** Replaces whatever the key holds, and its TTL. */
  public Entry<V> put(String key, V value, Duration ttl) {
    return put(key, null, value, ttl);
  }

  /** The same, unless an earlier call with this receipt has. */
  public Entry<V> put(String key, String once, V value, Duration ttl) {
    return engine.apply(once, engine.feed() != null, txn -> txn.put(key, value, ttl));
  }

  /** Empty if the key exists. */
  public Optional<Entry<V>> create(String key, V value, Duration ttl) {
    return create(key, null, value, ttl);
  }

  /** The same, unless an earlier call with this receipt created it. */
  public Optional<Entry<V>> create(String key, String once, V value, Duration ttl) {
    return engine.attempt(once, txn -> txn.create(key, value, ttl));
  }

  /** Sets a new TTL or none, and keeps the version. False unless the key is at that version. */
  public boolean renew(String key, long version, Duration ttl) {
    return engine.renew(key, version, ttl, null);
  }

  /** As {@link #awaitChange}, but it gives the entry, and throws if there is none. */
  public Optional<Entry<V>> await(String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return awaitChange(key, witness, timeout, conditions).map(engine::present);
  }

  /**
   * Blocks while the witness and all the conditions hold. Empty on timeout.
   *
   * @param witness is a version, ABSENT, PRESENT or ANY
   */
  public Optional<Change<Entry<V>>> awaitChange(
      String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return awaitAny(Map.of(key, witness), timeout, conditions).stream().findFirst();
  }

  /** Blocks while every key's witness and the conditions hold. Empty on timeout. */
  public List<Change<Entry<V>>> awaitAny(
      Map<String, String> witnesses, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return connections.onItsOwn(wire -> on(wire).awaitAny(witnesses, timeout, conditions));
  }

  /**
   * Hands over the id and the fields of each record after the one with this id, and then of each
   * new one. "0" starts at the oldest, and "$" at the end.
   *
   * @throws GapException if records are gone
   */
  public void follow(String stream, String after, BiConsumer<String, Map<String, String>> handler)
      throws InterruptedException {
    connections.onItsOwn(
        wire -> {
          on(wire).follow(stream, after, handler);
          return null;
        });
  }

  @Override
  public Engine<V, Entry<V>> engine() {
    return engine;
  }

  @Override
  public void close() {
    connections.close();
  }

  private Engine<V, Entry<V>> on(Wire wire) {
    return new Engine<>(wire, engine.schema(), engine.retry(), engine.feed(), settings());
  }
}
