package vstate.spring;

import io.lettuce.core.RedisCommandInterruptedException;
import java.time.Duration;
import java.util.Optional;
import org.springframework.dao.NonTransientDataAccessException;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.RedisSerializer;
import vstate.Engine;
import vstate.Operations;
import vstate.Refusal;
import vstate.Retry;
import vstate.Sessions;
import vstate.Settings;
import vstate.Wire;

/**
 * JSON state on vstate, for Spring Data Redis on Lettuce. Make it a bean: it holds one connection,
 * which all threads share, and keeps a few more for calls that block. It opens them with the
 * factory's settings when they are needed, and anew after a failover or a restart of the factory.
 *
 * <p>{@link Operations} has more of its methods. {@code once} is a receipt's key: one for each
 * operation, in the entry's cluster slot. It may be null, and so may a TTL.
 *
 * <p>An interrupt ends any call. While Lettuce awaits a reply it reports that in its own way, with
 * a {@link RedisCommandInterruptedException}.
 */
public final class Store<V> implements Operations<V, Store.Entry<V>>, AutoCloseable {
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
    connections = new Connections(factory);
    Wire wire = new Commands(connections, new Sessions(factory.isClusterAware()));
    engine = new Engine<>(wire, new Layout<>(json), Retry.DEFAULT, null, Settings.DEFAULT);
  }

  private Store(Store<V> base, Retry retry, String feed, Settings settings) {
    connections = base.connections;
    engine = new Engine<>(base.engine.wire(), base.engine.schema(), retry, feed, settings);
  }

  /** A store on the same connection, with other bounds. */
  public Store<V> withRetry(Retry other) {
    return new Store<>(this, other, engine.feed(), settings());
  }

  /** A store on the same connection, which logs its writes to this stream. */
  public Store<V> withFeed(String stream) {
    return new Store<>(this, engine.retry(), stream, settings());
  }

  /** A store on the same connection, with other settings. */
  public Store<V> withSettings(Settings other) {
    return new Store<>(this, engine.retry(), engine.feed(), other);
  }

  /** At first the defaults. */
  public Settings settings() {
    return engine.settings();
  }

  /** Replaces whatever the key holds, and its TTL. */
  public Entry<V> put(String key, V value, Duration ttl) {
    return put(key, null, value, ttl);
  }

  /** The same, unless an earlier call with this receipt has. */
  public Entry<V> put(String key, String once, V value, Duration ttl) {
    return engine.apply(once, txn -> txn.put(key, value, ttl));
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

  @Override
  public Engine<V, Entry<V>> engine() {
    return engine;
  }

  @Override
  public void close() {
    connections.close();
  }
}
