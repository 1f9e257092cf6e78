package vstate;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import vstate.Draft.Latest;
import vstate.Mirror.Event;

/** A mirror's entries. One thread changes them, a batch at a time, and any may read them. */
final class Contents<E> {
  final Pace pace = new Pace();

  private final Codec<?, E> codec;
  private final String keyPrefix;

  // By the server's names, and only for the thread that changes them.
  private final Map<String, Stored> payloads = new HashMap<>();

  // By the caller's names. That thread reads them without the lock.
  private final Map<String, E> entries = new HashMap<>();
  private final Map<String, RuntimeException> errors = new HashMap<>();
  private Map<String, E> snapshot;

  Contents(Codec<?, E> codec) {
    this.codec = codec;
    keyPrefix = codec.schema().keyPrefix();
  }

  synchronized E get(Object key) {
    return entries.get(key);
  }

  synchronized int size() {
    return entries.size();
  }

  synchronized Map<String, E> snapshot() {
    if (snapshot == null) {
      snapshot = Collections.unmodifiableMap(new HashMap<>(entries));
    }
    return snapshot;
  }

  synchronized Map<String, RuntimeException> errors() {
    return Collections.unmodifiableMap(new HashMap<>(errors));
  }

  Stored stored(String fullKey) {
    return payloads.get(fullKey);
  }

  /** Makes a listing all that there is, and gives the differences. */
  List<Event<E>> replace(Map<String, Latest> listing) {
    Latest gone = new Latest(null, null);
    listing.values().removeIf(latest -> latest.stored() == null);
    listing.replaceAll((key, latest) -> new Latest(latest.stored(), null));
    payloads.keySet().forEach(key -> listing.putIfAbsent(key, gone));
    return change(listing);
  }

  /** Gives the differences. They are decoded before the lock is taken. */
  List<Event<E>> change(Map<String, Latest> batch) {
    List<Event<E>> events = new ArrayList<>();
    batch.forEach(
        (full, latest) -> {
          String key = full.substring(keyPrefix.length());
          Stored before = payloads.get(full);
          Stored now = latest.stored();
          pace.hold(full, now);
          if (before != null && (now == null || latest.cause() != null)) {
            payloads.remove(full);
            Optional<E> last = Optional.ofNullable(entries.get(key));
            events.add(new Event<>(key, "delete", last, latest.cause(), errors.get(key)));
            before = null;
          }
          if (now != null && (before == null || !before.isSameAs(now))) {
            payloads.put(full, now);
            events.add(decoded(key, before == null ? "create" : "update", now));
          }
        });
    show(events);
    return Collections.unmodifiableList(events);
  }

  private Event<E> decoded(String key, String op, Stored stored) {
    try {
      Arguments.require(
          Json.loneSurrogate(key, 0) < 0, "the key '%s%s' isn't valid UTF-8", keyPrefix, key);
      Outcome found = new Outcome("OK", stored.version(), stored.payload());
      return new Event<>(key, op, codec.entry(key, found), null, null);
    } catch (RuntimeException error) {
      return new Event<>(key, op, Optional.empty(), null, error);
    }
  }

  private synchronized void show(List<Event<E>> events) {
    for (Event<E> event : events) {
      snapshot = null;
      entries.remove(event.key());
      errors.remove(event.key());
      if (!event.op().equals("delete")) {
        event
            .entry()
            .ifPresentOrElse(
                entry -> entries.put(event.key(), entry),
                () -> errors.put(event.key(), event.error()));
      }
    }
  }
}
