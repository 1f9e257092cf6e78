package vstate;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Has its result once its transaction is committed. */
public final class Step<R> {
  final String key;
  final Command.Part part;
  final Clauses clauses;
  private final Function<List<?>, R> read;
  private List<?> outcome;

  // For a value that is written whole: the options for its TTL, and the key of its index or null.
  List<String> expiry;
  String indexKey;

  // For a step that a feed would record: that of its own store, if that has one. Otherwise null.
  Optional<Command.Part> log;

  Step(String key, Command.Part part, Clauses clauses, Function<List<?>, R> read) {
    this.key = key;
    this.part = part;
    this.clauses = clauses;
    this.read = read;
  }

  /** What the store's operation of the same name would give. */
  public R result() {
    return read.apply(committed());
  }

  /** The JSON text of the members that the step's picks found, by their sources. */
  public Map<String, String> picked() {
    return clauses.members(committed().size() > 2 ? outcome.get(2) : null);
  }

  void settle(Object reply) {
    outcome = (List<?>) reply;
  }

  Refusal refusal(Object reply, int place) {
    Outcome refused = Outcome.of(reply);
    Map<String, String> picked = clauses.members(refused.fetched());
    return new Refusal(key, refused.status(), refused.version(), picked, place);
  }

  private List<?> committed() {
    if (outcome == null) {
      throw new IllegalStateException("the transaction hasn't been committed");
    }
    return outcome;
  }
}
