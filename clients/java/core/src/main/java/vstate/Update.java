package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import vstate.Engine.Part;

/** One call that reads, changes and swaps, until no other writer gets in between. */
final class Update<V, E> {
  private final Engine<V, E> engine;
  private final List<String> keys;
  private final Clauses options;
  private final boolean single;
  private final Retry.Attempts attempts;
  private final Part receipt;
  private final String marker;
  private final Map<String, Outcome> held = new HashMap<>();

  /** The key of a {@code single} update must exist. */
  Update(Engine<V, E> engine, List<String> keys, String once, Clauses options, boolean single) {
    if (keys.isEmpty()) {
      throw new IllegalArgumentException("an update needs a list of keys");
    }
    this.engine = engine;
    this.keys = keys.stream().distinct().toList();
    this.options = options;
    this.single = single;
    attempts = engine.retry().begin(keys.get(0));
    receipt = engine.receiptFor(keys.get(0), engine.full(keys.get(0)), once, true);
    marker = once == null ? null : Keys.beside(receipt.key(), digestOfKeys());
  }

  /** Gives the entries that exist afterwards. */
  Map<String, E> run(UnaryOperator<Map<String, V>> change) throws InterruptedException {
    read();
    // The change must not see this operation's own result, so each read is followed by a look at
    // the receipt.
    while (marker == null || !wasApplied()) {
      if (Thread.interrupted()) {
        throw new InterruptedException("the update of '%s' was cancelled".formatted(keys.get(0)));
      }
      Map<String, V> changes = ask(change);
      Transaction<V, E> swaps = swaps(changes);
      List<Part> parts = swaps.parts();
      if (marker != null) {
        parts.add(new Part(marker, "RENEW", "ANY", "PX", receiptMillis()));
      }
      List<?> outcomes = engine.send(attempts, engine.withLog(parts, receipt));
      if (outcomes.stream().allMatch(Engine::holds)) {
        return written(changes, swaps, outcomes);
      }
      if (receipt == null || Engine.holds(outcomes.get(outcomes.size() - 1))) {
        catchUp(swaps, outcomes);
      } else if (marker == null) {
        break;
      }
    }
    read();
    return written(Map.of(), new Transaction<>(engine.schema()), List.of());
  }

  private Map<String, V> ask(UnaryOperator<Map<String, V>> change) {
    Map<String, V> values = new LinkedHashMap<>();
    keys.forEach(key -> values.put(key, engine.value(key, held.get(key))));
    Map<String, V> changes = change.apply(values);
    List<String> unread = changes.keySet().stream().filter(key -> !held.containsKey(key)).toList();
    if (!unread.isEmpty()) {
      throw new IllegalArgumentException("the change names keys that weren't read: " + unread);
    }
    return changes;
  }

  /** The values go first, since their indexes expire with the first step's key. */
  private Transaction<V, E> swaps(Map<String, V> changes) {
    Transaction<V, E> swaps = new Transaction<>(engine.schema());
    for (String key : keys) {
      if (changes.get(key) != null) {
        swaps.putIf(key, witness(key), changes.get(key), options);
      }
    }
    for (String key : keys) {
      if (!changes.containsKey(key)) {
        swaps.check(key, witness(key), new Clauses());
      } else if (changes.get(key) == null) {
        swaps.removeIf(key, witness(key), new Clauses());
      }
    }
    swaps.steps.forEach(step -> step.part.words().add("GET"));
    return swaps;
  }

  private String witness(String key) {
    Long version = held.get(key).version();
    return version == null ? "ABSENT" : version.toString();
  }

  private Map<String, E> written(
      Map<String, V> changes, Transaction<V, E> swaps, List<?> outcomes) {
    Map<String, Long> versions = new HashMap<>();
    for (int place = 0; place < swaps.steps.size(); place++) {
      versions.put(swaps.steps.get(place).key, Outcome.of(outcomes.get(place), false).version());
    }
    Map<String, E> entries = new LinkedHashMap<>();
    for (String key : keys) {
      if (!changes.containsKey(key)) {
        engine.entry(key, held.get(key)).ifPresent(entry -> entries.put(key, entry));
      } else if (changes.get(key) != null) {
        entries.put(key, engine.schema().entry(changes.get(key), versions.get(key)));
      }
    }
    return entries;
  }

  private void read() {
    List<String> full = keys.stream().map(engine::full).toList();
    List<?> reply = engine.call(attempts, single ? "VSTATE.GET" : "VSTATE.MGET", 0, full);
    for (int place = 0; place < keys.size(); place++) {
      hold(keys.get(place), Outcome.ofGet(single ? reply : (List<?>) reply.get(place)));
    }
  }

  private void catchUp(Transaction<V, E> refused, List<?> outcomes) throws InterruptedException {
    learn(refused, outcomes);
    if (attempts.backOff()) {
      // An entry may have moved during the pause. If not, no payload is sent.
      Transaction<V, E> checks = swaps(Map.of());
      learn(checks, engine.send(attempts, checks.parts()));
    }
  }

  private void learn(Transaction<V, E> sent, List<?> outcomes) {
    for (int place = 0; place < sent.steps.size(); place++) {
      if (!Engine.holds(outcomes.get(place))) {
        hold(sent.steps.get(place).key, Outcome.of(outcomes.get(place), false));
      }
    }
  }

  private void hold(String key, Outcome found) {
    if (found.version() != null && found.version() == 0) {
      // Version 0 stays when an old client writes, whereas the digest moves.
      Part check = new Part(engine.full(key), "CHECK", Outcome.NO_VERSION, "GET");
      found = Outcome.of(engine.send(attempts, List.of(check)).get(0), false);
    }
    engine.checkFrame(key, found);
    if (single && found.version() == null) {
      engine.refuse(new Refusal(key, "MISSING", null));
    }
    held.put(key, found);
  }

  /**
   * An update sends other bytes each time, so the server can't tell that a receipt is its own.
   * Therefore it creates a marker that is named after its keys, and renews that in its transaction.
   * Only the receipt of an update of these keys then holds the marker's version.
   */
  private boolean wasApplied() {
    List<Part> parts = new ArrayList<>();
    parts.add(new Part(receipt.key(), "CHECK", "ABSENT", "GET"));
    parts.add(new Part(marker, "CAS", "ABSENT", "{}", "PX", receiptMillis()));
    List<?> outcomes = engine.send(attempts, parts);
    Outcome stored = Outcome.of(outcomes.get(0), false);
    Long version = Outcome.of(outcomes.get(1), false).version();
    if (!stored.ok() && (version == null || !stored.payload().contains(version.toString()))) {
      throw new ReceiptException(receipt.key());
    }
    return !stored.ok();
  }

  private String receiptMillis() {
    return Engine.millis(engine.settings().receiptTtl());
  }

  private String digestOfKeys() {
    byte[] names = String.join("\0", keys.stream().map(engine::full).toList()).getBytes(UTF_8);
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(names), 0, 12);
    } catch (NoSuchAlgorithmException impossible) {
      throw new IllegalStateException("every Java platform has SHA-256", impossible);
    }
  }
}
