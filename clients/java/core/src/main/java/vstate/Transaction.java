package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import vstate.Clauses.Picked;
import vstate.Command.Part;

/**
 * Steps on different keys, which a store's {@code commit} carries out all or not at all. Steps are
 * named after the store's operations. A witness is a version, ABSENT, PRESENT or ANY.
 *
 * <p>A store's prefix goes before the keys of entries, and not of indexes, hashes and streams.
 */
public final class Transaction<V, E> {
  private static final Clauses NONE = new Clauses();

  /** The place of the payload among the words of a CAS. */
  static final int PAYLOAD_AT = 2;

  final List<Step<?>> steps;
  private final Engine<V, E> engine;

  Transaction(Engine<V, E> engine) {
    this(engine, new ArrayList<>());
  }

  Transaction(Engine<V, E> engine, List<Step<?>> steps) {
    this.engine = engine;
    this.steps = steps;
  }

  /** Writes whatever the key holds. A null TTL is the store's, or none if it has none. */
  public Step<E> put(String key, V value, Duration ttl) {
    return swap(key, "ANY", value, new Clauses().ttl(ttl), true);
  }

  /** Is refused if the key exists. A null TTL is the store's, or none if it has none. */
  public Step<E> create(String key, V value, Duration ttl) {
    return swap(key, "ABSENT", value, new Clauses().ttl(ttl), true);
  }

  /** Writes if the witness and the conditions hold. */
  public Step<E> putIf(String key, String witness, V value, Clauses options) {
    return swap(key, witness, value, options, false);
  }

  /** Changes members of an entry that exists. */
  public Step<Picked> edit(String key, Clauses edit) {
    return editIf(key, "PRESENT", edit);
  }

  /** Changes members if the witness holds. */
  public Step<Picked> editIf(String key, String witness, Clauses edit) {
    return logged(onEntry(key, edit, edit::picked, "EDIT", witness));
  }

  /** Applies a JSON Merge Patch. */
  public Step<Picked> patch(String key, String witness, String json, Clauses options) {
    return logged(onEntry(key, options, options::picked, "PATCH", witness, json));
  }

  /** Writes nothing, but the witness and the conditions must hold. Empty if there is no key. */
  public Step<Optional<Picked>> check(String key, String witness, Clauses options) {
    Function<Outcome, Optional<Picked>> read =
        outcome -> Optional.ofNullable(outcome.version()).map(version -> options.picked(outcome));
    return onEntry(key, options, read, "CHECK", witness);
  }

  /** Sets a new TTL, or none for null, and keeps the version. */
  public Step<Picked> renew(String key, String witness, Duration ttl) {
    return ttl == null
        ? onEntry(key, NONE, NONE::picked, "RENEW", witness, "PERSIST")
        : onEntry(key, NONE, NONE::picked, "RENEW", witness, "PX", Arguments.millis(ttl, "a TTL"));
  }

  /** Deletes the entry, if there is one. */
  public Step<Map<String, String>> remove(String key) {
    return removeIf(key, "ANY", NONE);
  }

  /** Deletes if the witness and the conditions hold. The result is what {@code was} picks. */
  public Step<Map<String, String>> removeIf(String key, String witness, Clauses options) {
    return logged(
        onEntry(key, options, outcome -> options.members(outcome.fetched()), "DEL", witness));
  }

  /** Stores a plain string, which expires with the entry of the first step. */
  public void index(String key, String value) {
    add(new Step<>(key, new Part(key, "INDEX", value), NONE, outcome -> null));
  }

  /** Adds 1 to a field of a hash, and puts the count at pointers in the first step's value. */
  public Step<Long> count(String hash, String field, String... into) {
    Step<?> numbered = steps.isEmpty() || into.length == 0 ? null : steps.get(0);
    if (numbered != null && numbered.indexKey != null) {
      throw new IllegalStateException("use putIfAbsentAndCount for a value with a request id");
    }
    if (numbered != null && numbered.expiry != null && !numbered.clauses.hasPicks()) {
      List<String> words = numbered.part.words();
      if (!words.get(words.size() - 1).equals("GET")) {
        words.add("GET");
      }
    }
    Part part = countPart(hash, field, List.of(into));
    return add(new Step<>(hash, part, NONE, outcome -> Outcome.of(outcome).version()));
  }

  /**
   * Adds a record to a stream that keeps about {@code length}, or all for 0 or {@link
   * Log#KEEP_ALL}.
   */
  public Step<String> emit(String stream, Map<String, String> fields, long length) {
    Part part = new Part(stream, Log.recordWords("EMIT", length, 0, fields));
    return add(new Step<>(stream, part, NONE, outcome -> Outcome.text(outcome.get(1))));
  }

  static Part countPart(String hash, String field, List<String> into) {
    List<String> words = new ArrayList<>(List.of("COUNT", field));
    into.forEach(pointer -> words.addAll(List.of("INTO", pointer)));
    return new Part(hash, words);
  }

  /**
   * The steps, the indexes of their values, and the feed's step. An index expires with the first
   * step's key. One LOG records all of a transaction's writes.
   */
  List<Part> parts() {
    List<Part> parts = new ArrayList<>();
    steps.forEach(step -> parts.add(step.part));
    for (Step<?> step : steps) {
      if (step.indexKey != null && !step.expiry.equals(steps.get(0).expiry)) {
        throw new IllegalStateException(
            "'%s' has a request id, so the first step must write a value with the same TTL"
                .formatted(step.key));
      } else if (step.indexKey != null) {
        parts.add(new Part(step.indexKey, "INDEX", step.key));
      }
    }
    List<Optional<Part>> logs =
        steps.stream().map(step -> step.log).filter(Objects::nonNull).distinct().toList();
    Arguments.require(
        logs.size() <= 1,
        "a transaction can't have writes of stores with different feeds, or different settings"
            + " for one");
    logs.forEach(log -> log.ifPresent(parts::add));
    return parts;
  }

  /** A payload comes back only if the server has changed it. */
  E stored(String key, V sent, Outcome outcome) {
    return outcome.fetched() instanceof byte[]
        ? engine.codec().entryAsFits(key, outcome)
        : engine.schema().entry(sent, outcome.version());
  }

  private Step<E> swap(String key, String witness, V value, Clauses options, boolean replacesTtl) {
    List<String> expiry = engine.schema().expiry(replacesTtl);
    List<String> words = new ArrayList<>(List.of("CAS", Arguments.witness(witness)));
    words.add(PAYLOAD_AT, engine.codec().encode(key, value));
    words.addAll(options.words(expiry));
    Part part = new Part(engine.full(key), words);
    Step<E> step = new Step<>(key, part, options, reply -> stored(key, value, Outcome.of(reply)));
    step.expiry = options.expiry(expiry);
    step.indexKey = engine.schema().indexKey(value);
    return logged(add(step));
  }

  private <R> Step<R> onEntry(
      String key,
      Clauses clauses,
      Function<Outcome, R> read,
      String name,
      String witness,
      String... operands) {
    List<String> words = new ArrayList<>(List.of(name, Arguments.witness(witness)));
    words.addAll(List.of(operands));
    words.addAll(clauses.words());
    Part part = new Part(engine.full(key), words);
    return add(new Step<>(key, part, clauses, reply -> read.apply(Outcome.of(reply))));
  }

  private <R> Step<R> logged(Step<R> step) {
    step.log = engine.log();
    return step;
  }

  private <R> Step<R> add(Step<R> step) {
    steps.add(step);
    return step;
  }
}
