package vstate;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import vstate.Codec.Start;
import vstate.Command.Part;

/** One call that reads, changes and swaps, until no other writer gets in between. */
final class Update<V, E> {
  private final Engine<V, E> engine;
  private final Codec<V, E> codec;
  private final List<String> keys;
  private final Clauses options;
  private final boolean single;
  private final Retry.Attempts attempts;
  private final Part receipt;
  private final Map<String, Outcome> held = new HashMap<>();
  // Whether the named receipt is from an earlier call of this update.
  private boolean applied;

  /** The key of a {@code single} update must exist. */
  Update(Engine<V, E> engine, List<String> keys, String once, Clauses options, boolean single) {
    Arguments.require(!keys.isEmpty(), "an update needs a list of keys");
    this.engine = engine;
    this.keys = keys.stream().distinct().toList();
    this.options = options;
    this.single = single;
    codec = engine.codec();
    attempts = engine.retry().begin(keys.get(0));
    receipt = engine.receipt(keys.get(0), once);
  }

  /** Gives the entries that exist afterwards. */
  Map<String, E> run(UnaryOperator<Map<String, V>> change) throws InterruptedException {
    read();
    while (!applied || engine.settings().confirm() != null) {
      if (Thread.interrupted()) {
        throw new InterruptedException("the update of '%s' was cancelled".formatted(keys.get(0)));
      }
      // An earlier call may have ended unconfirmed, so a look at its receipt is sent as a write is.
      boolean looks = applied;
      Map<String, Start<V>> starts = new HashMap<>();
      Map<String, V> changes = looks ? Map.of() : ask(change, starts);
      Transaction<V, E> swaps = swaps(changes, starts);
      Write.Done done = engine.write(attempts, swaps.parts(), receiptStep(looks));
      if (!looks && Outcome.allHold(done.outcomes())) {
        return done.confirmed(written(changes, swaps, done.outcomes()));
      }
      learn(swaps, done.outcomes());
      if (applied) {
        return done.confirmed(current());
      } else if (attempts.backOff()) {
        // An entry may have moved during the pause.
        refresh();
      }
    }
    return current();
  }

  private Map<String, V> ask(UnaryOperator<Map<String, V>> change, Map<String, Start<V>> starts) {
    Map<String, V> values = new LinkedHashMap<>();
    for (String key : keys) {
      if (held.get(key).version() != null) {
        starts.put(key, codec.start(key, held.get(key)));
      }
      values.put(key, starts.containsKey(key) ? starts.get(key).value() : null);
    }
    Map<String, V> changes = change.apply(values);
    List<String> unread = changes.keySet().stream().filter(key -> !held.containsKey(key)).toList();
    Arguments.require(unread.isEmpty(), "the change names keys that weren't read: %s", unread);
    return changes;
  }

  /** The values go first, since their indexes expire with the first step's key. */
  private Transaction<V, E> swaps(Map<String, V> changes, Map<String, Start<V>> starts) {
    Transaction<V, E> swaps = new Transaction<>(engine);
    for (String key : keys) {
      if (changes.get(key) != null) {
        List<String> words = swaps.putIf(key, witness(key), changes.get(key), options).part.words();
        Start<V> start = starts.get(key);
        if (start != null && start.needsBase()) {
          codec.checkChange(key, start, words.get(Transaction.PAYLOAD_AT));
          words.addAll(List.of("BASE", start.base()));
        }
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

  /**
   * Null without a named receipt. An update sends other bytes each time, so its keys say what
   * counts as the same operation. A step that only looks leaves no receipt.
   */
  private Part receiptStep(boolean looks) {
    if (receipt == null) {
      return null;
    }
    String same =
        keys.stream()
            .map(key -> Json.quote(engine.full(key)))
            .collect(Collectors.joining(",", "[\"update\",", "]"));
    return new Part(receipt.key(), "ONCE", looks ? "0" : receipt.words().get(1), "AS", same);
  }

  private Map<String, E> written(
      Map<String, V> changes, Transaction<V, E> swaps, List<?> outcomes) {
    Map<String, Object> results = new HashMap<>();
    for (int place = 0; place < swaps.steps.size(); place++) {
      results.put(swaps.steps.get(place).key, outcomes.get(place));
    }
    Map<String, E> entries = new LinkedHashMap<>();
    for (String key : keys) {
      if (changes.get(key) != null) {
        entries.put(key, swaps.stored(key, changes.get(key), Outcome.of(results.get(key))));
      } else if (!changes.containsKey(key) && held.get(key).version() != null) {
        entries.put(key, codec.entryAsFits(key, held.get(key)));
      }
    }
    return entries;
  }

  private Map<String, E> current() {
    return written(Map.of(), new Transaction<>(engine), List.of());
  }

  private void read() {
    if (receipt != null) {
      // Each key is taken to be missing, and the refusal brings those that aren't.
      keys.forEach(key -> held.put(key, Outcome.ofGet(null)));
      refresh();
      return;
    }
    List<String> full = keys.stream().map(engine::full).toList();
    List<?> reply = engine.call(attempts, single ? "VSTATE.GET" : "VSTATE.MGET", full);
    for (int place = 0; place < keys.size(); place++) {
      held.put(keys.get(place), Outcome.ofGet(single ? reply : (List<?>) reply.get(place)));
    }
    checkHeld();
  }

  /**
   * Fetches the entries that differ from those that are held. The change must not see this
   * operation's own result, so this looks at the receipt at the same instant.
   */
  private void refresh() {
    Transaction<V, E> checks = swaps(Map.of(), Map.of());
    learn(checks, engine.check(attempts, checks.parts(), receiptStep(true)));
  }

  private void learn(Transaction<V, E> sent, List<?> outcomes) {
    applied = Outcome.appliedBefore(outcomes);
    for (int place = 0; place < sent.steps.size(); place++) {
      if (!Outcome.holds(outcomes.get(place))) {
        held.put(sent.steps.get(place).key, Outcome.of(outcomes.get(place)));
      }
    }
    checkHeld();
  }

  private void checkHeld() {
    for (String key : keys) {
      codec.checkFrame(key, held.get(key));
      if (single && held.get(key).version() == null) {
        engine.refuse(new Refusal(key, "MISSING", null));
      }
    }
  }
}
