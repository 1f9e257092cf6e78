package vstate;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads entries. */
record Reader<V, E>(Engine<V, E> engine) {
  // How many entries a scan reads at a time.
  private static final int BATCH = 100;

  Outcome get(String key, List<String> picks) {
    List<String> args = new ArrayList<>(picks);
    args.add(0, engine.full(key));
    return Outcome.ofGet(engine.call(engine.retry().begin(key), "VSTATE.GET", args));
  }

  Map<String, E> getMany(Collection<String> keys) {
    Map<String, Outcome> found = fetch(List.copyOf(keys));
    Map<String, E> entries = new LinkedHashMap<>();
    keys.forEach(
        key -> engine.codec().entry(key, found.get(key)).ifPresent(one -> entries.put(key, one)));
    return entries;
  }

  Stream<Map.Entry<String, E>> scan(String prefix) {
    int own = engine.schema().keyPrefix().length();
    // SCAN may give a key twice.
    Set<String> seen = new HashSet<>();
    return pages(engine.wire().primaries(), engine.full(prefix))
        .map(page -> page.stream().filter(key -> !key.contains(Keys.OWN) && seen.add(key)))
        .flatMap(fresh -> batches(fresh.map(key -> key.substring(own)).toList()))
        .flatMap(batch -> fetch(batch).entrySet().stream())
        .filter(found -> isObject(found.getValue()))
        .map(
            found ->
                Map.entry(
                    found.getKey(), engine.codec().entry(found.getKey(), found.getValue()).get()));
  }

  /**
   * It isn't a flatMap over the primaries, of which an iterator would fetch a whole node at once.
   */
  private static Stream<List<String>> pages(List<Sender> primaries, String prefix) {
    Deque<Sender> left = new ArrayDeque<>(primaries);
    List<String> args = new ArrayList<>(Keys.scan("0", prefix));
    Supplier<List<String>> next =
        () -> {
          List<?> page = left.getFirst().send("SCAN", -1, args);
          args.set(0, Outcome.text(page.get(0)));
          if (args.get(0).equals("0")) {
            left.removeFirst();
          }
          return ((List<?>) page.get(1)).stream().map(Outcome::text).toList();
        };
    return Stream.iterate(
        left.isEmpty() ? null : next.get(),
        Objects::nonNull,
        last -> left.isEmpty() ? null : next.get());
  }

  private static Stream<List<String>> batches(List<String> keys) {
    return IntStream.iterate(0, start -> start < keys.size(), start -> start + BATCH)
        .mapToObj(start -> keys.subList(start, Math.min(start + BATCH, keys.size())));
  }

  private static boolean isObject(Outcome found) {
    return found.ok() && (found.version() > 0 || Json.OBJECT.matcher(found.payload()).lookingAt());
  }

  private Map<String, Outcome> fetch(List<String> keys) {
    Map<String, Outcome> found = new HashMap<>();
    try {
      mget(keys, found);
    } catch (RuntimeException error) {
      // Not every client tells that it is on a cluster, but the server does.
      if (!Command.hasCode(error, "CROSSSLOT")) {
        throw error;
      }
      keys.stream()
          .collect(Collectors.groupingBy(key -> Keys.hashed(engine.full(key))))
          .forEach((tag, group) -> mget(group, found));
    }
    return found;
  }

  private void mget(List<String> keys, Map<String, Outcome> found) {
    if (!keys.isEmpty()) {
      List<String> full = keys.stream().map(engine::full).toList();
      List<?> reply = engine.call(engine.retry().begin(keys.get(0)), "VSTATE.MGET", full);
      for (int place = 0; place < keys.size(); place++) {
        found.put(keys.get(place), Outcome.ofGet((List<?>) reply.get(place)));
      }
    }
  }
}
