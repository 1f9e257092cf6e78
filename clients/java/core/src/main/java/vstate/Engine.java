package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import vstate.Command.Part;

/**
 * The rules that the stores share, on any client. Applications use the stores.
 *
 * @param feed is a stream that logs the writes, or null
 */
public record Engine<V, E>(
    Wire wire, Schema<V, E> schema, Retry retry, String feed, Settings settings) {
  /** Commits one step, and gives its result. */
  public <R> R apply(String once, Function<Transaction<V, E>, Step<R>> add) {
    Transaction<V, E> transaction = new Transaction<>(this);
    Step<R> step = add.apply(transaction);
    commit(transaction, once).ifPresent(this::refuse);
    return step.result();
  }

  /** As {@link #apply}, and empty for a refusal. */
  public <R> Optional<R> attempt(String once, Function<Transaction<V, E>, Step<R>> add) {
    Transaction<V, E> transaction = new Transaction<>(this);
    Step<R> step = add.apply(transaction);
    return commit(transaction, once).isEmpty() ? Optional.of(step.result()) : Optional.empty();
  }

  /** Sets the TTL, or none for null, of an entry that is at this version, and of its index. */
  public boolean renew(String key, long version, Duration ttl, String indexKey) {
    return attempt(
            null,
            transaction -> {
              Step<?> step = transaction.renew(key, Long.toString(version), ttl);
              if (indexKey != null) {
                transaction.index(indexKey, key);
              }
              return step;
            })
        .isPresent();
  }

  Optional<Refusal> commit(Transaction<?, ?> transaction, String once) {
    List<Step<?>> steps = transaction.steps;
    if (steps.isEmpty()) {
      return Optional.empty();
    }
    String key = steps.get(0).key;
    Write.Done done = write(retry.begin(key), transaction.parts(), receipt(key, once));
    List<?> outcomes = done.outcomes();
    for (int place = 0; place < steps.size(); place++) {
      if (!Outcome.holds(outcomes.get(place))) {
        return Optional.of(steps.get(place).refusal(outcomes.get(place), place));
      }
    }
    for (int place = 0; place < steps.size(); place++) {
      steps.get(place).settle(outcomes.get(place));
    }
    return done.confirmed(Optional.empty());
  }

  void refuse(Refusal refusal) {
    throw schema.refused(refusal);
  }

  /** The step for the receipt that the caller has named, or null. */
  Part receipt(String key, String once) {
    if (once == null) {
      return null;
    }
    Arguments.require(!once.isEmpty(), "the name of a receipt can't be empty");
    return new Part(schema.receiptKey(key, once), "ONCE", "" + settings.receiptTtl().toMillis());
  }

  /** The step that logs this store's writes. Empty without a feed. */
  Optional<Part> log() {
    return feed == null ? Optional.empty() : Optional.of(new Part(feed, settings.log().words()));
  }

  /** Sends the parts, and after them the named receipt's step, unless that is null. */
  Write.Done write(Retry.Attempts attempts, List<Part> parts, Part receipt) {
    Write.Done done = new Write(wire, settings, attempts, Command::of).send(with(parts, receipt));
    checkReceipt(receipt, done.outcomes());
    return done;
  }

  /** The same for parts that write nothing, and so need no guard. */
  List<?> check(Retry.Attempts attempts, List<Part> parts, Part receipt) {
    Command command = Command.of(with(parts, receipt));
    List<?> outcomes = attempts.send(() -> command.outcomesOn(wire));
    checkReceipt(receipt, outcomes);
    return outcomes;
  }

  List<?> call(Retry.Attempts attempts, String name, List<String> args) {
    Command command = new Command(name, 0, args);
    return attempts.send(() -> command.on(wire));
  }

  Codec<V, E> codec() {
    return new Codec<>(schema);
  }

  String full(String key) {
    Arguments.checkText(key);
    return schema.keyPrefix().concat(key);
  }

  private static List<Part> with(List<Part> parts, Part receipt) {
    List<Part> all = new ArrayList<>(parts);
    if (receipt != null) {
      all.add(receipt);
    }
    return all;
  }

  private static void checkReceipt(Part receipt, List<?> outcomes) {
    if (receipt != null && Outcome.status(outcomes.get(outcomes.size() - 1)).equals("EXISTS")) {
      throw new ReceiptException(receipt.key());
    }
  }
}
