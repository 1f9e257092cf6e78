package vstate;

import java.util.AbstractMap;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * A read-only copy of the entries under a recorded prefix, which keeps itself current. Any thread
 * may read it. Its key set, values and entry set are snapshots, and never show half a transaction.
 *
 * <p>Once it has failed, each read throws that failure, and once it is closed an {@link
 * IllegalStateException}.
 *
 * @param <E> is a value with its version
 */
public final class Mirror<E> extends AbstractMap<String, E> implements AutoCloseable {
  private final String prefix;
  private final Contents<E> contents;
  private final Lifetime life;

  /**
   * A change of one key.
   *
   * @param op is "create", "update" or "delete"
   * @param entry is the new one, or for a delete the last one; empty if it couldn't be decoded
   * @param cause is "expired", "evicted" or "removed" for a delete, unless a listing found the key
   *     gone; else null
   * @param error is why that entry couldn't be decoded, or null
   */
  public record Event<E>(
      String key, String op, Optional<E> entry, String cause, RuntimeException error) {}

  private Mirror(String prefix, Codec<?, E> codec) {
    this.prefix = prefix;
    contents = new Contents<>(codec);
    life = new Lifetime(prefix);
  }

  /** The listener may be null. */
  static <E> Mirror<E> start(
      Engine<?, E> engine, String prefix, BiConsumer<List<Event<E>>, Mirror<E>> listener)
      throws InterruptedException {
    Mirror<E> mirror = new Mirror<>(engine.full(prefix), engine.codec());
    mirror.life.start(
        new Mirroring<>(
            engine,
            mirror.prefix,
            mirror.contents,
            mirror.life,
            listener == null ? null : events -> listener.accept(events, mirror)));
    return mirror;
  }

  /**
   * False from when it notices a reset, a gap or a lost connection until it has listed again, and
   * once it has ended. While it catches up, it keeps its last exact state.
   */
  public boolean caughtUp() {
    return life.caughtUp();
  }

  /** The keys that are left out since their entries can't be decoded, each with the reason. */
  public Map<String, RuntimeException> errors() {
    return live().errors();
  }

  /**
   * Blocks until the mirror has ended, with its thread and its connection. If it has failed, this
   * throws the failure. The listener can't call it.
   *
   * @throws InterruptedException after it has closed the mirror
   */
  public void await() throws InterruptedException {
    life.awaitEnd();
  }

  /** It doesn't wait. A call of the listener that has begun runs to its end, and is the last. */
  @Override
  public void close() {
    life.close();
  }

  @Override
  public E get(Object key) {
    return live().get(key);
  }

  @Override
  public boolean containsKey(Object key) {
    return get(key) != null;
  }

  @Override
  public E getOrDefault(Object key, E absent) {
    E entry = get(key);
    return entry == null ? absent : entry;
  }

  @Override
  public int size() {
    return live().size();
  }

  @Override
  public Set<Map.Entry<String, E>> entrySet() {
    return live().snapshot().entrySet();
  }

  @Override
  public Set<String> keySet() {
    return live().snapshot().keySet();
  }

  @Override
  public Collection<E> values() {
    return live().snapshot().values();
  }

  @Override
  public String toString() {
    return life.hasEnded() ? "(an ended mirror of '" + prefix + "')" : "" + contents.snapshot();
  }

  private Contents<E> live() {
    life.check();
    return contents;
  }
}
