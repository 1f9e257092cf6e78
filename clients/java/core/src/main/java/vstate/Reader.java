package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads entries, and waits for them to change. */
record Reader<V, E>(Engine<V, E> engine) {
  // How many keys a listing asks for in one SCAN, and how many entries it reads at a time.
  private static final int SCAN_COUNT = 1000;
  private static final int BATCH = 100;
  // A brace alone doesn't tell: an index often holds a key that begins with a hash tag.
  private static final Pattern OBJECT = Pattern.compile("\\uFEFF?\\s*\\{\\s*[\"}]");

  Outcome get(String key, List<String> picks) {
    List<String> args = new ArrayList<>(picks);
    args.add(0, engine.full(key));
    return Outcome.ofGet(engine.call(engine.retry().begin(key), "VSTATE.GET", 0, args));
  }

  Map<String, E> getMany(Collection<String> keys) {
    Map<String, Outcome> found = fetch(List.copyOf(keys));
    Map<String, E> entries = new LinkedHashMap<>();
    keys.forEach(key -> engine.entry(key, found.get(key)).ifPresent(one -> entries.put(key, one)));
    return entries;
  }

  Stream<Map.Entry<String, E>> scan(String prefix) {
    int own = engine.schema().keyPrefix().length();
    // SCAN may give a key twice.
    Set<String> seen = new HashSet<>();
    return engine
        .wire()
        .scan(Keys.startingWith(engine.full(prefix)), SCAN_COUNT)
        .map(page -> page.stream().filter(key -> !key.contains(Keys.OWN) && seen.add(key)))
        .flatMap(fresh -> batches(fresh.map(key -> key.substring(own)).toList()))
        .flatMap(batch -> fetch(batch).entrySet().stream())
        .filter(found -> isObject(found.getValue()))
        .map(
            found ->
                Map.entry(found.getKey(), engine.entry(found.getKey(), found.getValue()).get()));
  }

  private static Stream<List<String>> batches(List<String> keys) {
    return IntStream.iterate(0, start -> start < keys.size(), start -> start + BATCH)
        .mapToObj(start -> keys.subList(start, Math.min(start + BATCH, keys.size())));
  }

  private static boolean isObject(Outcome found) {
    return found.ok() && (found.version() > 0 || OBJECT.matcher(found.payload()).lookingAt());
  }

  private Map<String, Outcome> fetch(List<String> keys) {
    Map<String, Outcome> found = new HashMap<>();
    try {
      mget(keys, found);
    } catch (RuntimeException error) {
      // Not every client tells that it is on a cluster, but the server does.
      if (!String.valueOf(error.getMessage()).startsWith("CROSSSLOT")) {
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
      List<?> reply = engine.call(engine.retry().begin(keys.get(0)), "VSTATE.MGET", 0, full);
      for (int place = 0; place < keys.size(); place++) {
        found.put(keys.get(place), Outcome.ofGet((List<?>) reply.get(place)));
      }
    }
  }

  List<Change<E>> awaitAny(Map<String, String> witnesses, Duration timeout, Clauses conditions)
      throws InterruptedException {
    if (witnesses.isEmpty()) {
      throw new IllegalArgumentException("there is no key to wait on");
    }
    String first = witnesses.keySet().iterator().next();
    boolean one = witnesses.size() == 1;
    List<String> before = new ArrayList<>(one ? List.of() : List.of("" + witnesses.size()));
    witnesses.keySet().forEach(key -> before.add(engine.full(key)));
    before.addAll(witnesses.values());
    String command = one ? "VSTATE.WAIT" : "VSTATE.MWAIT";
    Optional<List<?>> reply =
        Slices.repeat(
            before,
            timeout,
            conditions,
            args -> engine.call(engine.retry().begin(first), command, one ? 0 : 1, args));
    if (one) {
      return reply.map(outcome -> change(first, outcome)).stream().toList();
    }
    return reply.orElse(List.of()).stream().map(row -> named((List<?>) row)).toList();
  }

  private Change<E> named(List<?> row) {
    String key = Outcome.text(row.get(0)).substring(engine.schema().keyPrefix().length());
    return change(key, row.subList(1, row.size()));
  }

  private Change<E> change(String key, List<?> reply) {
    Outcome outcome = Outcome.of(reply, false);
    return new Change<>(key, outcome.status(), engine.entry(key, outcome));
  }
}
