package vstate;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

/** What a listing or some records make of the keys under a prefix, until a mirror shows it. */
final class Draft {
  private final String prefix;
  private final Function<String, Stored> base;
  private Map<String, Latest> keys = new LinkedHashMap<>();

  /** What a key holds, or null. The cause is that of a delete which the listener must hear of. */
  record Latest(Stored stored, String cause) {}

  /** The base gives what a key held before, or null. */
  Draft(String prefix, Function<String, Stored> base) {
    this.prefix = prefix;
    this.base = base;
  }

  void put(String key, Stored stored) {
    keys.put(key, new Latest(stored, lapse(key)));
  }

  boolean isEmpty() {
    return keys.isEmpty();
  }

  /** False, and nothing changes, if it has changes to another payload than the one that is held. */
  boolean apply(FeedRecord record) {
    if (record.isReset()) {
      throw new OutOfStepException("the feed was reset");
    }
    String key = record.isWrite() ? Keys.name(record.fields().get("key")) : null;
    if (key == null || !key.startsWith(prefix)) {
      return true;
    }
    Stored held = keys.containsKey(key) ? keys.get(key).stored() : base.apply(key);
    Long version = record.number("version");
    byte[] whole = record.fields().get("new");
    byte[] changes = record.fields().get("changes");
    if (record.text("op").equals("delete")) {
      if (held != null) {
        // A record from LOG has no cause.
        String cause = Objects.requireNonNullElse(record.text("cause"), "removed");
        keys.put(key, new Latest(null, Objects.requireNonNullElse(lapse(key), cause)));
      }
    } else if (version != null && whole != null) {
      put(key, new Stored(version, whole));
    } else if (version != null && changes != null) {
      // If the version is held already, a LOG in the same stream has told of this write.
      return held != null && (held.version() == version || splice(key, held, record));
    }
    return true;
  }

  /** Gives the keys that were touched, and starts anew. */
  Map<String, Latest> take() {
    Map<String, Latest> taken = keys;
    keys = new LinkedHashMap<>();
    return taken;
  }

  /** The cause if the key has expired or been evicted, which no later change may hide. */
  private String lapse(String key) {
    Latest earlier = keys.get(key);
    return earlier == null || "removed".equals(earlier.cause()) ? null : earlier.cause();
  }

  private boolean splice(String key, Stored held, FeedRecord record) {
    if (!Objects.equals(record.number("previous"), held.version())) {
      return false;
    }
    Optional<byte[]> payload = Splices.apply(held.payload(), record.fields().get("changes"));
    payload.ifPresent(bytes -> put(key, new Stored(record.number("version"), bytes)));
    return payload.isPresent();
  }
}
