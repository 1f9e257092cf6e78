package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * The rules that the stores share, on any client. Applications use the stores.
 *
 * @param feed is a stream that logs the writes, or null
 */
public record Engine<V, E>(
    Wire wire, Schema<V, E> schema, Retry retry, String feed, Settings settings) {
  // These need no free memory as commands of their own, whereas a TXN does.
  private static final Set<String> SENT_ALONE = Set.of("CHECK", "DEL", "RENEW");

  /** A key as the server knows it, and its step of a transaction. */
  record Part(String key, List<String> words) {
    Part(String key, String... words) {
      this(key, List.of(words));
    }
  }

  /** Commits one step, and gives its result. {@code guard} says that a resend needs a receipt. */
  public <R> R apply(String once, boolean guard, Function<Transaction<V, E>, Step<R>> add) {
    Transaction<V, E> transaction = new Transaction<>(schema);
    Step<R> step = add.apply(transaction);
    commit(transaction, once, guard).ifPresent(this::refuse);
    return step.result();
  }

  /** As {@link #apply}, with a guard, and empty for a refusal. */
  public <R> Optional<R> attempt(String once, Function<Transaction<V, E>, Step<R>> add) {
    Transaction<V, E> transaction = new Transaction<>(schema);
    Step<R> step = add.apply(transaction);
    return commit(transaction, once, true).isEmpty()
        ? Optional.of(step.result())
        : Optional.empty();
  }

  /** Sets the TTL, or none for null, of an entry that is at this version, and of its index. */
  public boolean renew(String key, long version, Duration ttl, String indexKey) {
    Step<?> step = new Transaction<>(schema).renew(key, Long.toString(version), ttl);
    List<Part> parts = new ArrayList<>(List.of(step.part));
    if (indexKey != null) {
      parts.add(new Part(indexKey, "INDEX", key));
    }
    return holds(send(retry.begin(key), parts).get(0));
  }

  /** Blocks while every key's witness and the conditions hold. Empty on timeout. */
  public List<Change<E>> awaitAny(
      Map<String, String> witnesses, Duration timeout, Clauses conditions)
      throws InterruptedException {
    return new Reader<>(this).awaitAny(witnesses, timeout, conditions);
  }

  /** The entry that ended a wait, which must exist. */
  public E present(Change<E> change) {
    Refusal refusal = new Refusal(change.key(), change.status(), null);
    return change.entry().orElseThrow(() -> schema.refused(refusal));
  }

  /** Hands over the records after the one with this id, and then each new one. */
  public void follow(String stream, String after, BiConsumer<String, Map<String, String>> handler)
      throws InterruptedException {
    new Follower(this, stream).follow(after, handler);
  }

  Optional<Refusal> commit(Transaction<?, ?> transaction, String once, boolean guard) {
    List<Step<?>> steps = transaction.steps;
    if (steps.isEmpty()) {
      return Optional.empty();
    }
    Part receipt = receiptFor(steps.get(0).key, steps.get(0).part.key(), once, guard);
    List<?> outcomes = send(retry.begin(steps.get(0).key), withLog(transaction.parts(), receipt));
    checkReceipt(receipt, outcomes);
    for (int place = 0; place < steps.size(); place++) {
      if (!holds(outcomes.get(place))) {
        return Optional.of(steps.get(place).refusal(outcomes.get(place), place));
      }
    }
    for (int place = 0; place < steps.size(); place++) {
      steps.get(place).settle(outcomes.get(place));
    }
    return Optional.empty();
  }

  void refuse(Refusal refusal) {
    throw schema.refused(refusal);
  }

  /** The receipt that the caller named, or else the store's own if it needs one, or null. */
  Part receiptFor(String key, String fullKey, String once, boolean guard) {
    if (once != null) {
      return new Part(schema.receiptKey(key, once), "ONCE", millis(settings.receiptTtl()));
    }
    if (!guard || settings.resendTtl().isZero()) {
      return null;
    }
    String name = UUID.randomUUID().toString();
    return new Part(Keys.beside(fullKey, name), "ONCE", millis(settings.resendTtl()));
  }

  static void checkReceipt(Part receipt, List<?> outcomes) {
    if (receipt != null && !holds(outcomes.get(outcomes.size() - 1))) {
      throw new ReceiptException(receipt.key());
    }
  }

  List<Part> withLog(List<Part> parts, Part receipt) {
    if (feed != null) {
      parts.add(new Part(feed, settings.log().words()));
    }
    if (receipt != null) {
      parts.add(receipt);
    }
    return parts;
  }

  /** An outcome for each part, as the server gives it. */
  List<?> send(Retry.Attempts attempts, List<Part> parts) {
    Part first = parts.get(0);
    if (parts.size() == 1 && SENT_ALONE.contains(first.words().get(0))) {
      List<String> args = new ArrayList<>(first.words());
      String command = "VSTATE." + args.set(0, first.key());
      return List.of(call(attempts, command, 0, args));
    }
    List<?> reply = call(attempts, "VSTATE.TXN", 1, arguments(parts));
    return reply.subList(1, reply.size());
  }

  static List<String> arguments(List<Part> parts) {
    Txn txn = new Txn();
    parts.forEach(part -> txn.step(part.key()).with(part.words()));
    return txn.arguments();
  }

  List<?> call(Retry.Attempts attempts, String command, int keyAt, List<String> args) {
    return attempts.send(() -> wire.send(command, keyAt, args));
  }

  /** Null if there is no key. */
  V value(String key, Outcome found) {
    checkFrame(key, found);
    try {
      return found.version() == null ? null : schema.decode(found.json(), found.version());
    } catch (RuntimeException error) {
      // Callers catch their decoder's own exceptions, so this isn't wrapped.
      error.addSuppressed(new IllegalStateException("can't decode '%s'".formatted(full(key))));
      throw error;
    }
  }

  Optional<E> entry(String key, Outcome found) {
    return Optional.ofNullable(value(key, found))
        .map(value -> schema.entry(value, found.version()));
  }

  void checkFrame(String key, Outcome found) {
    if (found.malformed()) {
      refuse(new Refusal(key, "MALFORMED", found.version()));
    }
  }

  String full(String key) {
    return schema.keyPrefix().concat(key);
  }

  static boolean holds(Object outcome) {
    return Outcome.text(((List<?>) outcome).get(0)).equals("OK");
  }

  static String millis(Duration duration) {
    return Long.toString(duration.toMillis());
  }
}
