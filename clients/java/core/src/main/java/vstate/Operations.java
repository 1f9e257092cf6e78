package vstate;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import vstate.Clauses.Picked;

/**
 * What the Jedis and the Spring store have in common. A write that the client resends after a lost
 * reply applies once.
 *
 * <p>To make a call safe to repeat as well, name a receipt in {@code once}. Null is the same as
 * leaving it out, and an empty name is an error. If a different command has used it, the call
 * throws {@link ReceiptException}. A witness is a version, ABSENT, PRESENT or ANY. A refusal is the
 * store's own RefusedException.
 *
 * @param <V> is a value
 * @param <E> is a value with its version
 */
public interface Operations<V, E> extends Waits<V, E> {
  /** Empty if there is no key. An entry without a frame has a negative version. */
  default Optional<E> get(String key) {
    Engine<V, E> engine = engine();
    return engine.codec().entry(key, new Reader<>(engine).get(key, List.of()));
  }

  /** The entries that exist, read at one instant; in a cluster, at one for each hash tag. */
  default Map<String, E> getMany(Collection<String> keys) {
    return new Reader<>(engine()).getMany(keys);
  }

  /** Some members of the value, by pointer or by path. */
  default Optional<Picked> pick(String key, String pointer, String... more) {
    Clauses picks = new Clauses().pick(pointer).pick(more);
    Outcome found = new Reader<>(engine()).get(key, picks.words());
    return Optional.of(found).filter(Outcome::ok).map(picks::picked);
  }

  /** Each key that starts with the prefix and holds a JSON object, with its entry. It is lazy. */
  default Stream<Map.Entry<String, E>> scan(String prefix) {
    return new Reader<>(engine()).scan(prefix);
  }

  /** Writes if the witness and the conditions hold, or else throws. */
  default E putIf(String key, String witness, V value, Clauses options) {
    return putIf(key, null, witness, value, options);
  }

  /** The same, with a receipt. */
  default E putIf(String key, String once, String witness, V value, Clauses options) {
    return engine().apply(once, txn -> txn.putIf(key, witness, value, options));
  }

  /** Deletes the entry, if there is one. */
  default void remove(String key) {
    remove(key, null);
  }

  /** Deletes the entry, unless an earlier call with this receipt has. */
  default void remove(String key, String once) {
    engine().apply(once, txn -> txn.remove(key));
  }

  /** Deletes and gives what {@link Clauses#was} picks, or else throws. */
  default Map<String, String> removeIf(String key, String witness, Clauses options) {
    return removeIf(key, null, witness, options);
  }

  /** The same, with a receipt. */
  default Map<String, String> removeIf(String key, String once, String witness, Clauses options) {
    return engine().apply(once, txn -> txn.removeIf(key, witness, options));
  }

  /** Changes members, and gives what it picks. A condition that doesn't hold throws, with UNMET. */
  default Picked edit(String key, Clauses edit) {
    return edit(key, null, edit);
  }

  /** The same, with a receipt. */
  default Picked edit(String key, String once, Clauses edit) {
    return editIf(key, once, "PRESENT", edit);
  }

  /** As {@link #edit}, with another witness than PRESENT. */
  default Picked editIf(String key, String witness, Clauses edit) {
    return editIf(key, null, witness, edit);
  }

  /** The same, with a receipt. */
  default Picked editIf(String key, String once, String witness, Clauses edit) {
    return engine().apply(once, txn -> txn.editIf(key, witness, edit));
  }

  /**
   * Stores {@code change(current value)}, calling it again whenever another writer was first. All
   * that it leaves alone stays: also members that V lacks, and digits that V would round.
   *
   * @throws InterruptedException before the next attempt, also during a pause
   */
  default E update(String key, UnaryOperator<V> change) throws InterruptedException {
    return update(key, null, change);
  }

  /** The same, with a receipt. */
  default E update(String key, String once, UnaryOperator<V> change) throws InterruptedException {
    return update(key, once, new Clauses(), change);
  }

  /** The same, with the options {@code ttl}, {@code ifNew} or {@code ifChanged}. */
  default E update(String key, String once, Clauses options, UnaryOperator<V> change)
      throws InterruptedException {
    return new Update<>(engine(), List.of(key), once, options, true)
        .run(values -> Map.of(key, change.apply(values.get(key))))
        .get(key);
  }

  /**
   * As {@code update}, in one transaction. A null value stands for no key, so {@code change} can
   * create and remove. A key that it leaves out isn't written, but must not have changed either.
   *
   * @return the entries that exist afterwards
   */
  default Map<String, E> updateMany(List<String> keys, UnaryOperator<Map<String, V>> change)
      throws InterruptedException {
    return updateMany(keys, null, new Clauses(), change);
  }

  /** The same, with a receipt and the options of {@code update}. */
  default Map<String, E> updateMany(
      List<String> keys, String once, Clauses options, UnaryOperator<Map<String, V>> change)
      throws InterruptedException {
    return new Update<>(engine(), keys, once, options, false).run(change);
  }

  /** An empty transaction, to add steps to and then {@link #commit}. */
  default Transaction<V, E> transaction() {
    return new Transaction<>(engine());
  }

  /**
   * The same transaction, for steps whose keys and values are this store's. All the stores that add
   * writes must have the same feed, or none.
   */
  default Transaction<V, E> join(Transaction<?, ?> transaction) {
    return new Transaction<>(engine(), transaction.steps);
  }

  /** Carries out all the steps, or throws for the first that doesn't hold. */
  default void commit(Transaction<?, ?> transaction) {
    commit(transaction, null);
  }

  /** The same, with a receipt. */
  default void commit(Transaction<?, ?> transaction, String once) {
    Engine<V, E> engine = engine();
    engine.commit(transaction, once).ifPresent(engine::refuse);
  }

  /** The id to follow from, for a snapshot that is taken after this call. */
  default String position(String feed) {
    Engine<V, E> engine = engine();
    return new Follower(engine.wire(), engine.retry(), feed).extent().last();
  }
}
