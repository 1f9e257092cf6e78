package vstate.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.Limit;
import io.lettuce.core.Range;
import io.lettuce.core.Range.Boundary;
import io.lettuce.core.RedisCommandInterruptedException;
import io.lettuce.core.XReadArgs;
import io.lettuce.core.XReadArgs.StreamOffset;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import org.springframework.dao.NonTransientDataAccessException;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.RedisSerializer;
import vstate.Clauses;
import vstate.Clauses.Picked;
import vstate.Outcome;
import vstate.Retry;
import vstate.Slices;
import vstate.Txn;

/**
 * JSON state on vstate, for Spring Data Redis on Lettuce. Make it a bean: it holds one connection,
 * which all threads share, and opens another for each call that blocks.
 *
 * <p>Lettuce resends a command whose reply was lost, which can apply a write twice. To prevent
 * that, name a receipt key in {@code once}: one per operation, in the key's cluster slot. Calling
 * again with the same receipt changes nothing, and succeeds. {@code once} and a TTL may be null.
 *
 * <p>An interrupt ends any call. While Lettuce awaits a reply it reports that in its own way, with
 * a {@link RedisCommandInterruptedException}.
 */
public final class Store<V> implements AutoCloseable {
  private final LettuceConnectionFactory factory;
  private final RedisSerializer<V> json;
  private final Retry retry;
  private final String feed;
  private final Connection shared;

  /** A value with the version at which it was read or written. */
  public record Entry<V>(long version, V value) {}

  /** The status is MISSING, MALFORMED or UNMET, so a retry can't help. */
  public static final class RefusedException extends NonTransientDataAccessException {
    private static final long serialVersionUID = 1;
    public final String status;

    RefusedException(String key, Outcome outcome) {
      super("can't use '%s': it is %s".formatted(key, outcome.status()));
      status = outcome.status();
    }
  }

  /** The serializer must make JSON objects, in UTF-8. */
  public Store(LettuceConnectionFactory factory, RedisSerializer<V> json) {
    this(factory, json, Retry.DEFAULT, null, Connection.open(factory));
  }

  private Store(
      LettuceConnectionFactory factory,
      RedisSerializer<V> json,
      Retry retry,
      String feed,
      Connection shared) {
    this.factory = factory;
    this.json = json;
    this.retry = retry;
    this.feed = feed;
    this.shared = shared;
  }

  /** A store on the same connection, with other bounds. */
  public Store<V> withRetry(Retry other) {
    return new Store<>(factory, json, other, feed, shared);
  }

  /** A store on the same connection, which logs its writes to this stream. */
  public Store<V> withFeed(String stream) {
    return new Store<>(factory, json, retry, stream, shared);
  }

  /** Empty if there is no key. */
  public Optional<Entry<V>> get(String key) {
    return Optional.ofNullable(begin(key).call("GET", List.of(key)))
        .map(reply -> decode(key, Outcome.ofGet(reply)));
  }

  /** Some members of the value, by JSON Pointer. */
  public Optional<Picked> pick(String key, String pointer, String... more) {
    Clauses picks = new Clauses().pick(pointer).pick(more);
    List<String> args = new ArrayList<>(List.of(key));
    args.addAll(picks.words());
    return Optional.ofNullable(begin(key).call("GET", args)).map(Outcome::ofGet).map(picks::picked);
  }

  /** Writes whatever the key holds. */
  public Entry<V> put(String key, V value, Duration ttl) {
    return new Entry<>(
        begin(key).send(cas(key, "ANY", value).expire(ttl).log(feed)).version(), value);
  }

  /** Empty if the key exists. */
  public Optional<Entry<V>> create(String key, String once, V value, Duration ttl) {
    Commands op = begin(key);
    Outcome outcome = op.send(cas(key, "ABSENT", value).expire(ttl).log(feed).once(once));
    if (outcome.appliedBefore()) {
      return Optional.of(read(op, key));
    }
    return outcome.ok() ? Optional.of(new Entry<>(outcome.version(), value)) : Optional.empty();
  }

  /** Deletes the entry, if there is one. */
  public void remove(String key) {
    begin(key).send(new Txn().step(key, "DEL", "ANY").log(feed));
  }

  /** Stores {@code change(current value)}, calling it again whenever another writer was first. */
  public Entry<V> update(String key, String once, UnaryOperator<V> change)
      throws InterruptedException {
    Commands op = begin(key);
    Entry<V> current = read(op, key);
    // The change must not see this operation's own result, so each read is followed by a look at
    // the receipt.
    while (once == null || op.send("CHECK", once, "ABSENT").ok()) {
      V changed = change.apply(current.value());
      Txn txn = cas(key, Long.toString(current.version()), changed).with("KEEPTTL", "GET");
      Outcome outcome = op.send(txn.log(feed).once(once));
      if (outcome.appliedBefore()) {
        break;
      }
      if (outcome.ok()) {
        return new Entry<>(outcome.version(), changed);
      }
      current = decode(key, outcome);
      if (op.attempts().backOff()) {
        // The entry may have moved during the pause. If not, no payload is sent.
        Outcome latest = op.send("CHECK", key, Long.toString(current.version()), "GET");
        current = latest.ok() ? current : decode(key, latest);
      }
    }
    return read(op, key);
  }

  /** Changes members, and gives what it picks. A condition that doesn't hold throws, with UNMET. */
  public Picked edit(String key, String once, Clauses edit) {
    Txn txn = new Txn().step(key, "EDIT", "PRESENT").with(edit.words());
    Outcome outcome = begin(key).send(txn.log(feed).once(once));
    if (!outcome.edited()) {
      throw new RefusedException(key, outcome);
    }
    return edit.picked(outcome);
  }

  /** Sets a new TTL, and keeps the version. False unless the key is still at that version. */
  public boolean renew(String key, long version, Duration ttl) {
    return begin(key).send("RENEW", key, "" + version, "PX", "" + ttl.toMillis()).ok();
  }

  /**
   * Blocks while the witness and all the conditions hold. Empty on timeout.
   *
   * @param witness is a version, ABSENT, PRESENT or ANY
   */
  public Optional<Entry<V>> await(String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    try (Connection own = Connection.open(factory)) {
      return Slices.await(
              key,
              witness,
              timeout,
              conditions,
              args -> new Commands(own.redis(), retry.begin(key)).call("WAIT", args))
          .map(outcome -> decode(key, outcome));
    }
  }

  /**
   * Hands over the id and the fields of each record after the one with this id, or of all for "0",
   * and then of each new one.
   */
  @SuppressWarnings("unchecked") // Lettuce's xread has generic varargs.
  public void follow(String stream, String after, BiConsumer<String, Map<String, String>> handler)
      throws InterruptedException {
    byte[] key = stream.getBytes(UTF_8);
    try (Connection own = Connection.open(factory)) {
      while (true) {
        Slices.checkInterrupt();
        Range<String> rest = Range.from(Boundary.excluding(after), Boundary.unbounded());
        var records = own.redis().xrange(key, rest, Limit.from(100));
        if (records.isEmpty()) {
          own.redis()
              .xread(
                  XReadArgs.Builder.count(1).block(Slices.MILLIS), StreamOffset.from(key, after));
        }
        for (var record : records) {
          Map<String, String> fields = new LinkedHashMap<>();
          record.getBody().forEach((name, value) -> fields.put(text(name), text(value)));
          after = record.getId();
          handler.accept(after, fields);
        }
      }
    }
  }

  @Override
  public void close() {
    shared.close();
  }

  private Commands begin(String key) {
    return new Commands(shared.redis(), retry.begin(key));
  }

  private Txn cas(String key, String witness, V value) {
    return new Txn().step(key, "CAS", witness, text(json.serialize(value)));
  }

  private Entry<V> read(Commands op, String key) {
    return decode(key, op.send("CHECK", key, Outcome.NO_VERSION, "GET"));
  }

  private Entry<V> decode(String key, Outcome outcome) {
    if (!outcome.readable()) {
      throw new RefusedException(key, outcome);
    }
    return new Entry<>(outcome.version(), json.deserialize((byte[]) outcome.fetched()));
  }

  private static String text(byte[] bytes) {
    return new String(bytes, UTF_8);
  }
}
